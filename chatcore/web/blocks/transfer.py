"""Save, Load, Clear, Upload and Download on the owner's page."""

from html import escape
from pathlib import Path

import gradio as gr

from chatcore.chat.transfer import saved_names
from chatcore.commands import submit
from chatcore.errors import FileError
from chatcore.history.exports import file_name
from chatcore.web.actions import transfer, turns
from chatcore.web.blocks.handlers import Form, Handlers, Updates, note
from chatcore.web.tab import Tab


def transfer_controls(handlers: Handlers) -> None:
    with gr.Row(elem_id="transfer"):
        save = gr.Button("Save", elem_id="save")
        load = gr.Button("Load", elem_id="load")
        clear = gr.Button("Clear", elem_id="clear")
        upload = gr.UploadButton("Upload JSON", elem_id="upload")
        download = gr.Button("Download JSON", elem_id="download")
    _save_form(handlers, save)
    _load_form(handlers, load)
    handlers.on([clear.click], _clear)
    handlers.on([upload.upload], _upload, [upload])
    handlers.on([download.click], _download)


async def _clear(tab: Tab) -> None:
    await turns.send(tab, text="/clear")


def _upload(tab: Tab, path: str) -> None:
    try:
        tab.push("uploaded", found=transfer.read_upload(tab, Path(path)))
    finally:
        Path(path).unlink(missing_ok=True)


def _download(tab: Tab) -> None:
    # A gr.DownloadButton needs its file before the click, and keeps a copy on the disk.
    tab.push("download", **transfer.download(tab))


def _save_form(handlers: Handlers, button: gr.Button) -> None:
    form = Form("save", "Save conversation")
    with form.body:
        name = gr.Textbox(label="A name in the sessions folder, or a path", max_lines=1)
        question = note()
        (save,) = form.buttons("Save")
    # The name that the user was warned about: saving under it again replaces the file.
    warned = gr.Textbox(visible=False)
    unasked: Updates = {question: "", save: "Save", warned: None}

    def suggest(tab: Tab) -> Updates:
        return unasked | {form.body: gr.Column(visible=True), name: file_name(tab.session.title)}

    def write(tab: Tab, entered: str, warned_about: str | None) -> Updates:
        outcome = submit(tab.session, f"/save {entered}", confirmed=entered == warned_about)
        if outcome.confirm:
            return {question: escape(outcome.text), save: "Replace", warned: entered}
        tab.push("form_done", text=outcome.text)
        return unasked

    form.open_after(handlers.on([button.click], suggest, outputs=[form.body, name, *unasked]))
    handlers.on([save.click, name.submit], write, [name, warned], list(unasked))


def _load_form(handlers: Handlers, button: gr.Button) -> None:
    form = Form("load", "Load a conversation")
    with form.body:
        saved = gr.Radio(label="Saved files, newest first", elem_classes="sheet-list")
        name = gr.Textbox(label="A name in the sessions folder, or a path", max_lines=1)
        folder = note()
        (load,) = form.buttons("Load")

    def offer(tab: Tab) -> Updates:
        names, place = saved_names(tab.core), escape(str(tab.core.sessions_folder))
        return {
            form.body: gr.Column(visible=True),
            saved: gr.Radio(names, value=None, visible=bool(names)),
            name: "",
            folder: f"The sessions folder is {place}" if names else f"Nothing is saved in {place}",
        }

    async def read(tab: Tab, entered: str) -> None:
        if not entered.strip():
            raise FileError("Choose a saved file, or type a path.")
        await turns.send(tab, text=f"/load {entered}")
        tab.push("form_done")

    form.open_after(handlers.on([button.click], offer, outputs=[form.body, saved, name, folder]))
    saved.input(None, saved, name, js="(chosen) => chosen")
    handlers.on([load.click, name.submit], read, [name])
