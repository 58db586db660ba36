"""The owner's page as a Gradio app: stock components, Python handlers and the theme."""

import subprocess
import sys
from pathlib import Path

from tests.support.browser import ask, expect, named, wait_until_ready


def newcomers_controls(handlers):
    import gradio as gr

    def count_up(last):
        gr.Info("Counting")
        yield from map(str, range(int(last) + 1))

    last, result = gr.Number(3, label="Last"), gr.Textbox(label="Result")
    gr.Button("Count", variant="primary").click(count_up, last, result)
    handlers.on([gr.Button("Title").click], lambda tab: tab.session.title, outputs=[result])
    upload, copy = gr.UploadButton("Send a file"), gr.File(label="Copy")
    upload.upload(lambda path: path, upload, copy)


def test_stock_components_with_python_handlers_work_and_take_the_theme(
    serve_here, make_core, monkeypatch, visit
):
    monkeypatch.setattr("chatcore.web.blocks.layout.PANEL_CONTROLS", [newcomers_controls])
    page = visit(serve_here(make_core()), color_scheme="dark")
    named(page, "Count").click()
    expect(page.get_by_label("Result")).to_have_value("3")
    expect(page.get_by_text("Counting")).to_be_visible()
    ink = page.locator("h1").evaluate("element => getComputedStyle(element).color")
    page.mouse.move(0, 0)
    expect(named(page, "Count")).to_have_css("background-color", ink)

    ask(page, "About lemurs")
    named(page, "Title").click()
    expect(page.get_by_label("Result")).to_have_value("About lemurs")

    with page.expect_file_chooser() as chooser:
        named(page, "Send a file").click()
    chooser.value.set_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"mine"})
    with page.expect_download() as download:
        page.locator("#controls a[download]").click()
    assert Path(download.value.path()).read_bytes() == b"mine"


def test_a_limit_is_checked_kept_and_shown_in_every_tab(shop, page):
    def enter(label, text):
        page.get_by_label(label).fill(text)
        page.keyboard.press("Enter")

    other = page.context.new_page()
    other.goto(shop.site.address)
    wait_until_ready(other)
    expect(other.get_by_label("Reply limit")).to_have_value("auto")
    enter("Token budget", "5")
    expect(page.get_by_role("alert")).to_contain_text("100 or more")
    expect(page.get_by_label("Token budget")).to_have_value("auto")
    try:
        enter("Token budget", "3000")
        expect(page.locator("#budget")).to_contain_text("3,000")
        expect(other.get_by_label("Token budget")).to_have_value("3000")
        assert "3000" in (shop.home / "config" / "config.toml").read_text()
    finally:
        enter("Token budget", "auto")
        expect(other.get_by_label("Token budget")).to_have_value("auto")


def test_gradio_still_writes_stubs_where_the_quick_import_stops_it():
    """If this fails after an upgrade of Gradio, mend or remove chatcore/web/gradio_import.py."""
    script = """if True:
        import sys
        touched = []
        sys.addaudithook(lambda event, values: event == "open" and touched.append(str(values[0])))
        from chatcore.web.gradio_import import import_gradio
        import_gradio()
        assert not [path for path in touched if path.endswith(".pyi")]

        import gradio as gr, gradio.component_meta as meta
        stubbed = []
        meta.create_or_modify_pyi = lambda component, *rest: stubbed.append(component)
        class Mine(gr.Textbox):
            EVENTS = ["change"]
        assert stubbed == [Mine]
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_only_the_loading_screens_clock_differs_from_what_gradio_ships():
    """If this fails after an upgrade, mend `frontend_file`, or see if it can go."""
    from chatcore.web.blocks.serving import FRONTEND, frontend_file

    changed = [path for path in FRONTEND.iterdir() if frontend_file(path) != path.read_bytes()]
    assert [(path.name.partition("-")[0], path.suffix) for path in changed] == [
        ("statustracker", ".js")
    ]
