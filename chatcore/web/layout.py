"""The Gradio Blocks app. It has no Gradio event handlers: any visitor could call those."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from chatcore.web.assets import STATIC
from chatcore.web.gradio_import import import_gradio

if TYPE_CHECKING:
    import gradio
    from fastapi import FastAPI

_BUTTONS = (
    ("save", "Save", "saved_files"),
    ("load", "Load", "saved_files"),
    ("clear", "Clear", "new"),
    ("upload", "Upload JSON", "begin_upload"),
    ("download", "Download JSON", "download"),
)
"""Each one's id, its label, and the action that it needs."""


def build_blocks(actions: Collection[str]) -> "gradio.Blocks":
    """The page for viewers who have at most these actions."""
    import_gradio()
    import gradio as gr

    def region(name: str) -> None:
        template = (STATIC / "html" / f"{name}.html").read_text(encoding="utf-8")
        gr.HTML(
            html_template=template, js_on_load=None, apply_default_css=False, elem_classes="region"
        )

    with gr.Blocks(title="Chatcore", analytics_enabled=False, fill_width=True) as blocks:  # noqa: SIM117
        with gr.Row(elem_id="app"):
            with gr.Column(elem_id="sidebar", scale=0, min_width=0):
                region("sidebar")
                with gr.Row(elem_id="transfer"):
                    for id, label, needs in _BUTTONS:
                        gr.Button(label, elem_id=id, visible=needs in actions)
            with gr.Column(elem_id="main", min_width=0):
                region("header")
                region("transcript")
                region("composer")
            with gr.Column(elem_id="panel", scale=0, min_width=0):
                region("panel")
    return blocks  # type: ignore[no-any-return]


def gradio_app(blocks: "gradio.Blocks") -> "FastAPI":
    """Gradio's own server for the blocks. Every option that a GRADIO_ variable can set is given."""
    import gradio as gr
    from fastapi import FastAPI

    app: FastAPI = gr.mount_gradio_app(
        FastAPI(openapi_url=None),
        blocks,
        "/",
        root_path="",
        theme=gr.themes.Base(font=["system-ui"], font_mono=["monospace"]),
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        pwa=False,
    )
    return app


def gradio_assets() -> Path:
    import gradio

    return Path(gradio.__file__).parent / "templates" / "frontend" / "assets"


def gradio_file(path: Path) -> bytes:
    """One of `gradio_assets`, as the page needs it."""
    if path.name.startswith("index-") and path.suffix == ".css":
        # It would restyle every button, field and table of ours.
        return b""
    if path.name.startswith("statustracker-"):
        # The loading screen never stops its clock, which keeps the tab drawing 60 frames a second.
        return path.read_bytes().replace(b"window.requestAnimationFrame", b"()=>{}")
    return path.read_bytes()
