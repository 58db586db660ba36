"""The three columns. The page's own script draws into the regions; the rest is stock Gradio."""

from collections.abc import Collection

import gradio as gr

from chatcore.web.assets import STATIC
from chatcore.web.blocks.connect import connect_controls
from chatcore.web.blocks.handlers import Handlers
from chatcore.web.blocks.limits import limit_controls
from chatcore.web.blocks.transfer import transfer_controls
from chatcore.web.blocks.uploads import private_folder
from chatcore.web.tab import Tabs

SIDEBAR_CONTROLS = [transfer_controls, connect_controls]
PANEL_CONTROLS = [limit_controls]
"""Each lays out components on the owner's page, and gives them handlers. Add your own here."""

_GUEST_BUTTONS = (
    ("clear", "Clear", "new"),
    ("upload", "Upload JSON", "begin_upload"),
    ("download", "Download JSON", "download"),
)
"""Each one's id, its label, and the action that the script calls for it over the socket."""


def build_blocks(actions: Collection[str], owner_tabs: Tabs | None) -> gr.Blocks:
    """Without `owner_tabs` it has no handlers: Gradio lets any visitor call any of them."""
    private_folder()
    with gr.Blocks(title="Chatcore", analytics_enabled=False, fill_width=True) as blocks:
        handlers = None if owner_tabs is None else Handlers(owner_tabs)
        with gr.Row(elem_id="app"):
            with gr.Column(elem_id="sidebar", scale=0, min_width=0):
                _region("sidebar")
                if handlers:
                    for controls in SIDEBAR_CONTROLS:
                        controls(handlers)
                else:
                    _guest_buttons(actions)
            with gr.Column(elem_id="main", min_width=0):
                _region("header")
                _region("transcript")
                _region("composer")
            with gr.Column(elem_id="panel", scale=0, min_width=0):
                _region("panel")
                if handlers:
                    with gr.Column(elem_id="controls", min_width=0):
                        for controls in PANEL_CONTROLS:
                            controls(handlers)
    return blocks  # type: ignore[no-any-return]


def _region(name: str) -> None:
    template = (STATIC / "html" / f"{name}.html").read_text(encoding="utf-8")
    gr.HTML(html_template=template, js_on_load=None, apply_default_css=False, elem_classes="region")


def _guest_buttons(actions: Collection[str]) -> None:
    with gr.Row(elem_id="transfer", elem_classes="over-socket"):
        for id, label, needs in _GUEST_BUTTONS:
            gr.Button(label, elem_id=id, visible=needs in actions)
