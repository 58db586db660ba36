"""The form that connects a provider by its key, or any server by its address.

A key only ever goes one way: no handler here puts one in an output.
"""

from html import escape
from typing import Any

import gradio as gr

from chatcore.commands.connect import connect, connections, disconnect
from chatcore.errors import ChatcoreError
from chatcore.providers.connect import Connection, parts_of
from chatcore.providers.protocol import KeyRefused
from chatcore.web.blocks.handlers import Form, Handlers, Updates, note
from chatcore.web.tab import Tab

_ANY_SERVER = Connection(
    "*", "Any server", "", asks_address=True, needs_key=False, key_source="", key_page=""
)


def connect_controls(handlers: Handlers) -> None:
    form = _ConnectForm()
    # The page's script presses it, and names the provider or address to begin with.
    opener, target = gr.Button(elem_id="open-connect", visible="hidden"), gr.Textbox(visible=False)
    fields = [form.provider, form.address, form.key]
    outputs = [*fields, form.about, form.status, form.remove]
    form.open_after(
        handlers.on(
            [opener.click], form.open, [target], [form.body, *outputs], "chatcore.connectTarget"
        )
    )
    handlers.on([form.provider.input], form.describe, [form.provider], outputs)
    submits = [form.submit.click, form.key.submit, form.address.submit]
    gr.on(submits, None, outputs=form.status, js="() => 'Checking…'")
    handlers.on(submits, form.connect, fields, outputs)
    handlers.on([form.remove.click], form.disconnect, [form.provider], outputs)


class _ConnectForm(Form):
    def __init__(self) -> None:
        super().__init__("connect", "Connect a model", size="medium")
        with self.body:
            self.provider = gr.Radio(label="Provider")
            self.address = gr.Textbox(label="Address", placeholder="https://…", max_lines=1)
            self.key = gr.Textbox(label="API key", type="password", max_lines=1)
            self.about = note()
            self.status = note()
            self.remove, self.submit = self.buttons("Remove", "Connect")

    def open(self, tab: Tab, target: str | None) -> Updates:
        name, url, _ = parts_of(target or "")
        first = _ANY_SERVER.name if url else connections(tab.core)[0].name
        return self._showing(tab, name or first, url) | {self.body: gr.Column(visible=True)}

    def describe(self, tab: Tab, name: str) -> Updates:
        row = _row(tab, name)
        return self._fields(row, row.url)

    def connect(self, tab: Tab, name: str, address: str | None, key: str | None) -> Updates:
        row = _row(tab, name)
        url = (address or "").strip() if row.asks_address else ""
        if row.asks_address and not url:
            return {self.status: _problem("Give the server's address.")}
        try:
            said = connect(tab.core, "" if row is _ANY_SERVER else row.name, key or "", url)
        except KeyRefused as error:
            return {self.status: _problem(error.cause)}
        except ChatcoreError as error:
            return {self.status: _problem(str(error))}
        tab.push("form_done")
        tab.push("connected", text=said)
        return {self.key: "", self.status: ""}

    def disconnect(self, tab: Tab, name: str) -> Updates:
        said = disconnect(tab.core, name)
        return self._showing(tab, name, "") | {self.status: escape(said)}

    def _showing(self, tab: Tab, name: str, url: str) -> Updates:
        row = _row(tab, name)
        choices = [(each.label, each.name) for each in (*connections(tab.core), _ANY_SERVER)]
        return self._fields(row, url or row.url, key="") | {
            self.provider: gr.Radio(choices, value=row.name)
        }

    def _fields(self, row: Connection, url: str, key: str | None = None) -> Updates:
        """Without `key`, what was pasted before choosing the provider stays."""
        pasted: dict[str, Any] = {} if key is None else {"value": key}
        return {
            self.address: gr.Textbox(url, visible=row.asks_address),
            self.key: gr.Textbox(placeholder=_key_hint(row), **pasted),
            self.about: _about(row),
            self.status: "",
            self.remove: gr.Button(visible=row.is_saved),
        }


def _row(tab: Tab, name: str) -> Connection:
    return next((row for row in connections(tab.core) if row.name == name.lower()), _ANY_SERVER)


def _key_hint(row: Connection) -> str:
    if row.key_source == "saved":
        return "A key is saved. Paste another to replace it."
    if row.key_source:
        return f"The key in {row.key_source} is used, unless you paste one."
    return "Paste your key" if row.needs_key else "Only if the server asks for one"


def _about(row: Connection) -> str:
    if row is _ANY_SERVER:
        return "Any server with OpenAI's chat API, such as llama.cpp, vLLM or a company's proxy."
    where = "this address" if row.asks_address else escape(row.label)
    about = f"Your questions, and the code that goes with them, will be sent to {where}."
    if row.key_page:
        link = f'<a href="{escape(row.key_page)}" target="_blank" rel="noopener noreferrer">'
        about += f" {link}Get a key</a>"
    return about


def _problem(text: str) -> str:
    return f'<span class="problem">{escape(text)}</span>'
