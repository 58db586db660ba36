"""The list of conversations, long ones, and conversations as files."""

import json
from pathlib import Path

from tests.support.browser import ask, composer, expect, named, send
from tests.support.chats import sent_text


def upload(page, name, content):
    with page.expect_file_chooser() as chooser:
        named(page, "Upload JSON").click()
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    chooser.value.set_files({"name": name, "mimeType": "application/json", "buffer": data})


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.suggested_filename, Path(download.value.path()).read_text("utf-8")


def long_chat(topic, pairs=300):
    messages = []
    for n in range(pairs):
        messages.append({"role": "user", "content": f"{topic} question {n}"})
        messages.append({"role": "assistant", "content": f"Answer {n}."})
    messages[41]["content"] = f"We decided that the {topic} zeppelin lasts nine days."
    return messages


def options_of(page, title):
    entry = page.locator("nav .entry", has_text=title)
    entry.hover()
    named(entry, "Options").click()


def test_conversations_have_addresses_and_can_be_renamed_deleted_and_brought_back(page):
    ask(page, "About giraffes")
    address = page.url
    named(page, "New").click()
    expect(page.locator("article")).to_have_count(0)
    page.go_back()
    expect(page.get_by_role("log")).to_contain_text("About giraffes")
    options_of(page, "About giraffes")
    named(page, "Rename").click()
    page.get_by_label("Title").fill("<b>Tall</b> animals")
    page.keyboard.press("Enter")
    expect(page).to_have_title("<b>Tall</b> animals · shop")
    options_of(page, "<b>Tall</b> animals")
    named(page, "Delete").click()
    expect(page.locator("nav")).not_to_contain_text("animals")
    expect(page.locator("article")).to_have_count(0)
    named(page, "Undo").click()
    expect(page.get_by_role("log")).to_contain_text("About giraffes")
    assert page.url == address


def test_each_conversation_keeps_its_draft_and_a_question_right_after_clear_starts_anew(page):
    ask(page, "About otters")
    send(page, "/clear")
    send(page, "About herons")
    expect(page.locator("article.user .text")).to_have_text(["About herons"])
    composer(page).fill("half a thought")
    page.get_by_role("link", name="About otters").click()
    expect(composer(page)).to_have_value("")
    page.get_by_role("link", name="About herons").click()
    expect(composer(page)).to_have_value("half a thought")


def test_a_long_chat_loads_on_scroll_and_search_jumps_into_it(page):
    upload(page, "long.json", long_chat("harbour"))
    expect(page.get_by_text("Answer 299.")).to_be_in_viewport()
    assert page.locator("article").count() <= 60
    first = page.locator(f"#{page.locator('article').first.get_attribute('id')}")
    first.evaluate("element => element.scrollIntoView()")
    expect(page.locator("article").first).not_to_have_id(first.get_attribute("id"))
    expect(first).to_be_in_viewport()
    named(page, "New").click()
    page.get_by_role("searchbox").fill("harbour zeppelin")
    # The model for it cannot be downloaded here.
    expect(page.locator("nav")).to_contain_text("Search by meaning is off")
    page.locator("nav .hit", has_text="zeppelin").first.click()
    expect(page.locator("article", has_text="zeppelin")).to_be_in_viewport()
    send(page, "And now?")
    expect(page.locator("article", has_text="Fine.")).to_be_in_viewport()
    expect(page.locator("article", has_text="Answer 299.")).to_be_attached()


def test_the_window_recall_pins_and_the_summary_are_visible(shop, page):
    upload(page, "long.json", long_chat("orchard"))
    named(page.locator("article", has_text="Answer 299."), "Pin").click()
    expect(page.locator("article.pinned")).to_have_count(1)
    named(page, "Edit summary").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("We grow pears.")
    named(page, "Keep").click()
    expect(page.locator("#summary")).to_contain_text("We grow pears.")
    page.locator("#facts button").click()
    expect(page.locator(".window-marker")).to_be_in_viewport()
    send(page, "How long does the zeppelin last?")
    page.get_by_text("Recalled").last.click()
    page.get_by_role("button", name="nine days").click()
    expect(page.locator("article .text", has_text="nine days")).to_be_in_viewport()
    asked = [text for text in map(sent_text, shop.model.requests) if text.endswith("last?")]
    assert "We grow pears." in asked[-1]


def test_save_asks_before_replacing_another_conversation_and_load_finds_the_file(shop, page):
    def save():
        named(page, "Save").click()
        page.get_by_role("dialog").get_by_role("textbox").fill("мой чат 1")
        page.keyboard.press("Enter")

    saved = shop.home / "data" / "sessions" / "мой чат 1.json"
    ask(page, "To be saved")
    save()
    expect(page.locator(".toast")).to_contain_text("Saved 2 messages")
    named(page, "Clear").click()
    expect(page.locator("article")).to_have_count(0)
    ask(page, "Something else")
    save()
    expect(page.get_by_role("dialog")).to_contain_text("Replace it?")
    named(page, "Cancel").click()
    assert "To be saved" in saved.read_text("utf-8")
    named(page, "Load").click()
    page.get_by_role("radio", name="мой чат 1").check()
    expect(page.get_by_role("dialog").get_by_role("textbox")).to_have_value(saved.name)
    named(page.get_by_role("dialog"), "Load").click()
    expect(page.locator("article.user")).to_contain_text("To be saved")
    ask(page, "Added since")
    save()
    expect(page.locator(".toast")).to_contain_text("Saved 4 messages")
    assert "Added since" in saved.read_text("utf-8")
    page.get_by_role("link", name="Something else").click()
    expect(page.locator("article.user")).to_have_count(1)
    save()
    named(page, "Replace").click()
    expect(page.locator(".toast")).to_contain_text("Saved 2 messages")
    assert "Something else" in saved.read_text("utf-8")


def test_three_download_formats_and_our_own_uploads_again(page):
    ask(page, "日本語 の 質問")
    name, own = downloaded(page, named(page, "Download JSON"))
    assert name == "日本語 の 質問.json"
    named(page, "Other formats").click()
    plain = json.loads(downloaded(page, named(page, "OpenAI messages list"))[1])
    assert [message["content"] for message in plain] == ["日本語 の 質問", "Fine."]
    named(page, "Other formats").click()
    assert "# 日本語 の 質問" in downloaded(page, named(page, "Markdown"))[1]
    named(page, "New").click()
    upload(page, name, own.encode())
    expect(page.get_by_role("log")).to_contain_text("日本語 の 質問")
    expect(page.locator("nav .entry", has_text="日本語")).to_have_count(1)


def test_a_broken_upload_names_the_cause_and_changes_nothing(page):
    ask(page, "Keep me")
    upload(page, "bad.json", b'[\n{"role": "user", "content": "x"},\n]')
    expect(page.get_by_role("alert")).to_contain_text("bad.json")
    expect(page.get_by_role("alert")).to_contain_text("line")
    expect(page.get_by_role("log")).to_contain_text("Keep me")
    expect(composer(page)).to_be_editable()


def test_a_file_of_many_conversations_offers_one_or_all(page):
    def talk(text):
        turns = [{"from": "human", "value": text}, {"from": "gpt", "value": "ok " * 200_000}]
        return {"id": text, "conversations": turns}

    export = [talk(f"Imported {fruit}") for fruit in ("apple", "quince", "medlar")]
    upload(page, "many.json", export)
    page.get_by_role("button", name="Imported quince").click()
    expect(page.locator("nav .entry", has_text="Imported")).to_have_count(1)
    upload(page, "many.json", export)
    named(page, "Import all").click()
    expect(page.locator("nav .entry", has_text="Imported")).to_have_count(3)
