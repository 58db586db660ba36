"""Python handlers that know which tab called them, and forms that open as dialogs."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr
from gradio.events import Dependency

from chatcore.errors import ChatcoreError
from chatcore.web.tab import Tabs

Handler = Callable[..., Any]
"""Takes the Tab, then the inputs' values. It may be a coroutine function."""
Updates = dict[gr.blocks.Block, Any]


class Handlers:
    """For handlers that need the conversation on screen. Any other is wired as usual in Gradio."""

    def __init__(self, tabs: Tabs) -> None:
        self._tabs = tabs
        self._tab_key = gr.Textbox(visible=False)

    def on(
        self,
        events: Sequence[Callable[..., Dependency]],
        handler: Handler,
        inputs: Sequence[gr.Component] = (),
        outputs: Sequence[gr.blocks.Block] = (),
        js: str = "chatcore.withTabKey",
        *,
        by_user: bool = True,
    ) -> Dependency:
        """As `gr.on`. A ChatcoreError from the handler is shown, and changes no output.

        An event that is not `by_user` is dropped in silence while its tab reconnects.
        """

        async def in_tab(key: str, *values: Any) -> Any:
            if (tab := self._tabs.with_key(key)) is None:
                if not by_user:
                    return gr.skip()
                raise gr.Error("Not connected. Try again in a moment.", print_exception=False)
            try:
                return await tab.run_handler(handler, *values)
            except ChatcoreError as error:
                tab.push("toast", text=str(error), error=True)
                return gr.skip() if outputs else None

        wired: Dependency = gr.on(
            events,
            in_tab,
            [self._tab_key, *inputs],
            outputs,
            js=js,
            queue=False,
            show_progress="hidden",
            api_visibility="private",
        )
        return wired


class Form:
    """Components in a dialog. Lay them out in `with form.body:`, and have a handler show that.

    Until then the browser loads none of their code. `tab.push("form_done")` closes the dialog.
    """

    def __init__(self, name: str, title: str, size: str = "small") -> None:
        self._show = f"() => chatcore.openForm(...{json.dumps([f'{name}-form', title, size])})"
        with gr.Column(elem_id=f"{name}-form", elem_classes="sheet"):
            self.body = gr.Column(visible=False)

    def open_after(self, event: Dependency) -> None:
        event.success(None, js=self._show)

    @staticmethod
    def buttons(*labels: str) -> list[gr.Button]:
        """A button for each label, with Cancel before the last, which is the main one."""
        with gr.Row(elem_classes="sheet-buttons"):
            others = [gr.Button(label, size="md") for label in labels[:-1]]
            gr.Button("Cancel", size="md").click(None, js="chatcore.closeForm")
            return [*others, gr.Button(labels[-1], size="md", variant="primary")]


def note() -> gr.HTML:
    """A line of text for a handler to fill. Escape what goes into it."""
    return gr.HTML(
        html_template='<p role="status">${value}</p>',
        js_on_load=None,
        apply_default_css=False,
        elem_classes="sheet-note",
    )
