"""The limits, at the foot of the context panel. A change goes to the config file too."""

from functools import partial
from typing import Any

import gradio as gr

from chatcore.errors import ChatcoreError
from chatcore.web.actions.settings import limits_of
from chatcore.web.blocks.handlers import Handlers
from chatcore.web.tab import Tab


def limit_controls(handlers: Handlers) -> None:
    with gr.Column(elem_id="limits", visible=False) as section:
        gr.HTML("<h3>Limits</h3>", js_on_load=None, apply_default_css=False)
        fields: dict[str, gr.Textbox | gr.Number] = {
            "defaults.chat_max_tokens": gr.Textbox(label="Token budget", max_lines=1),
            "defaults.max_reply": gr.Textbox(label="Reply limit", max_lines=1),
            "defaults.chat_max_messages": gr.Number(label="Messages sent, at most", precision=0),
        }
    # The page's script presses it at the start, and when the limits change elsewhere.
    refresh = gr.Button(elem_id="refresh-limits", visible="hidden")

    def show(tab: Tab) -> dict[gr.blocks.Block, Any]:
        """Only what has changed is sent, since the user may be typing in another field."""
        shown, limits = tab.kept.get("limits", {}), limits_of(tab.core.settings)
        tab.kept["limits"] = limits
        changed = {fields[name]: limits[name] for name in fields if limits[name] != shown.get(name)}
        return {section: gr.Column(visible=True), **changed}

    handlers.on([refresh.click], show, outputs=[section, *fields.values()], by_user=False)
    for name, field in fields.items():
        change = partial(_change, name, str(field.label))
        handlers.on([field.submit, field.blur], change, [field], [field])


def _change(name: str, label: str, tab: Tab, entered: str | int | None) -> Any:
    current = limits_of(tab.core.settings)[name]
    try:
        if str(entered) != str(current):
            tab.core.configure(name, entered)
    except ChatcoreError as error:
        tab.push("toast", text=str(error).replace(name, label), error=True)
        return current
    return gr.skip()
