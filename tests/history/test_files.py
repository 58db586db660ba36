import copy
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatcore.errors import FileError
from chatcore.history.exports import export
from chatcore.history.files import MAX_FILE_BYTES, read_conversations
from chatcore.history.importers.records import MAX_ENTRIES, MAX_NESTING
from chatcore.history.messages import Attachment, Source, Summary, Usage
from tests.support.conversations import (
    AIDER,
    CLAUDE,
    LIBRECHAT,
    OPEN_WEBUI,
    PLAIN,
    chatgpt,
    node,
    said,
)

ROOT = Path(__file__).parents[2]
FIXTURE = ROOT / "tests/fixtures/conversation-v1.json"
SAMPLES = [json.loads(FIXTURE.read_bytes()), [chatgpt()], [CLAUDE], [OPEN_WEBUI], LIBRECHAT, PLAIN]


def own(messages, **fields):
    return {"format": "chatcore", "version": 1, "messages": messages, **fields}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, value in members.items():
            data = value if isinstance(value, bytes) else json.dumps(value)
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()


def test_a_file_of_version_1_opens_whole():
    [conversation] = read_conversations(FIXTURE)
    assert (conversation.id, conversation.title) == ("fixture-v1", "Naive times — 時刻")
    assert [message.id for message in conversation.messages] == ["q1", "a1", "q2", "a2"]
    assert [(m.id, m.parent, m.status) for m in conversation.tree] == [
        ("q1", None, "done"),
        ("a1-first", "q1", "stopped"),
        ("a1", "q1", "done"),
        ("q2", "a1", "done"),
        ("a2-first", "q2", "failed"),
        ("a2", "q2", "cut"),
        ("q2-edited", "a1", "done"),
    ]
    question, answer, follow_up, last = conversation.messages
    log = "TypeError: can't compare\r\n  offset-naive datetimes\n"
    assert (question.pinned, question.attachments) == (True, (Attachment("error.log", log),))
    assert (answer.usage, answer.model) == (Usage(1200, 24, 1024, 128, 0.00042), "openai/test")
    assert answer.sources == (Source("auth/tokens.py", 10, 42, "named in the question"),)
    assert answer.reasoning == "The log shows a comparison."
    assert answer.lookups == ("Read auth/tokens.py:10-42",)
    assert (follow_up.author, last.intent, last.recalled) == ("Guest 1", "edit", ("q1",))
    assert conversation.pinned_files == ("auth/tokens.py", "docs/read me.md")
    assert conversation.summary == Summary("Naive times fail a comparison.", "a1")


def test_the_example_is_as_a_save_writes_it():
    path = ROOT / "sessions/example.json"
    assert json.loads(export(read_conversations(path)[0])) == json.loads(path.read_bytes())


def test_a_file_edited_by_hand_is_read_in_the_order_of_its_list(read_file):
    entries = [{"role": "User", "content": "Q", "id": "x", "token_count": None}] * 2
    entries.append({"role": "assistant", "content": "A", "status": "streaming", "parent": "gone"})
    [conversation] = read_file(own(entries, summary={"text": "S", "through": "gone"}))
    assert said(conversation) == ["Q", "Q", "A"]
    assert (conversation.messages[2].status, conversation.summary) == ("stopped", None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", [json.dumps(PLAIN, indent=1, ensure_ascii=False), AIDER])
def test_a_file_reads_the_same_however_it_was_saved(read_file, text, encoding):
    assert read_file(f"\n{text}\n\n".replace("\n", "\r\n").encode(encoding)) == read_file(text)


def test_half_an_emoji_becomes_a_replacement_character(read_file):
    [conversation] = read_file([{"role": "user", "content": "\ud83d 😀 \\ud83d \ude00"}])
    assert said(conversation) == ["\ufffd 😀 \\ud83d \ufffd"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[\n {"role": "user", "content": "é"},\n]', "trailing comma.* line 2, column 34"),
        ('{"messages": []}\n\n{"messages": [}\n', "not valid JSON.* line 3, column 15"),
        ('[\n{"role": "user", "content": "Q', "ends too early at line 2"),
        ("[\n// mine\n]", "not valid JSON.* line 2"),
        ("", "empty"),
        (" \n", "empty"),
        ("[]", "no conversations"),
        ("[1, 2]", "not a conversation"),
        ({"name": "app", "version": "1.0"}, "JSON, but not a conversation.*ChatGPT"),
        ({"messages": [{"level": "error", "text": "x"}]}, "JSON, but not a conversation"),
        ([chatgpt(), {"name": "app"}], "entry 2 is not a conversation"),
        ("# Notes", "not JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (own("changed", version=3), "newer Chatcore.*version 3"),
        (own([*PLAIN, {"role": "user", "content": []}]), "message 3.*content"),
        (own([PLAIN[0] | {"usage": {"cost": "nan"}}]), "message 1.*cost"),
        (own(None), "messages"),
        (zipped({"a.png": b"x"}), "no conversations.json"),
        (zipped({"conversations.json": b"[{},]"}), "conversations.json: .*line 1"),
        (zipped({"conversations.json": PLAIN})[:-30], "zip is damaged"),
        (zipped({"conversations.json": PLAIN}, zipfile.ZIP_BZIP2), "compression method"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(read_file, content, cause):
    with pytest.raises(FileError, match=f"^Cannot open upload: .*{cause}"):
        read_file(content)


@pytest.mark.parametrize(
    ("name", "cause"), [("gone.json", "no such file"), (".", "a folder"), ("a\0", "NUL")]
)
def test_a_path_that_is_no_file_is_refused(tmp_path, name, cause):
    with pytest.raises(FileError, match=cause):
        read_conversations(tmp_path / name)


def test_a_zip_gives_the_conversations_of_all_its_shards_and_nothing_else(read_file):
    archive = {
        "export/conversations-001.json": [chatgpt("two")],
        "export/conversations-000.json": [chatgpt("one")],
        "__MACOSX/export/._conversations-000.json": b"\0",
        "export/shared_conversations.json": [{"id": "x"}],
        "export/picture.png": bytes(100_000),
    }
    assert [c.id for c in read_file(zipped(archive), max_bytes=5000)] == ["one", "two"]


@pytest.mark.parametrize("pack", [bytes, lambda data: zipped({"conversations.json": data})])
def test_the_size_limit_holds_for_a_file_and_for_what_a_zip_unpacks_to(read_file, pack):
    data = json.dumps(PLAIN).encode().ljust(10_000)
    assert read_file(pack(data), max_bytes=10_000)
    with pytest.raises(FileError, match="too large"):
        read_file(pack(data + b" "), max_bytes=10_000)


def test_a_file_past_the_default_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(FileError, match=r"too large.*limit is 512 MB"):
        read_conversations(tmp_path / "huge.json")


def test_a_zip_that_understates_its_size_is_not_unpacked_further(read_file):
    archive = zipped({"conversations.json": json.dumps(PLAIN).encode().ljust(1_000_000)})
    lying = archive.replace((1_000_000).to_bytes(4, "little"), (500).to_bytes(4, "little"))
    with pytest.raises(FileError, match="damaged"):
        read_file(lying, max_bytes=1000)


def test_the_nesting_limit_counts_levels_and_not_brackets_in_text(read_file):
    def nested(levels):
        messages = json.dumps([{"role": "user", "content": '\\"[{' * MAX_NESTING + "\\"}])
        return f'{{"messages": {messages}, "x": {"[" * (levels - 1)}{"]" * (levels - 1)}}}'

    assert read_file(nested(MAX_NESTING))
    for levels in (MAX_NESTING + 1, 100_000):
        with pytest.raises(FileError, match="nested more than 800"):
            read_file(nested(levels))


def test_the_limit_on_entries(read_file):
    assert read_file([*PLAIN, *[None] * (MAX_ENTRIES - 2)])
    with pytest.raises(FileError, match="too many entries"):
        read_file([*PLAIN, *[None] * (MAX_ENTRIES - 1)])


def test_a_chain_of_100_000_listed_backwards_is_read(read_file):
    nodes = {f"m{n}": node(f"m{n - 1}", "user", str(n)) for n in reversed(range(100_000))}
    [conversation] = read_file(chatgpt(current="m99999", **nodes))
    assert said(conversation) == [str(n) for n in range(100_000)]


def test_a_cycle_is_broken_and_loses_no_message(read_file):
    cycle = {"a": node("b", "user", "A"), "b": node("a", "user", "B"), "c": node("c", "user", "C")}
    assert sorted(m.content for m in read_file(chatgpt(**cycle))[0].tree) == ["A", "B", "C"]


def test_ids_that_are_not_plain_words_are_replaced(read_file):
    nodes = {'"><b>': node("root", "user", "Q"), "a": node('"><b>', "assistant", "A")}
    [conversation] = read_file(chatgpt("../x", current="a", **nodes))
    assert said(conversation) == ["Q", "A"]
    assert conversation.id.isalnum() and conversation.tree[0].id.isalnum()


def test_reading_loads_no_heavy_library():
    code = f"""
import sys
from chatcore.history.files import read_conversations
read_conversations({str(FIXTURE)!r})
print({{"tiktoken", "dateutil", "chardetng_py", "gradio", "sqlite3"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


words = st.sampled_from(["user", "assistant", "text", "q", "a1", "root", "q1", "type", "\ud83d"])
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=4,
)


def assert_result_or_clear_error(read_file, content):
    try:
        conversations = read_file(content)
    except FileError as error:
        assert str(error).startswith("Cannot open upload: ")
        return
    assert read_file(content) == conversations
    for conversation in conversations:
        assert read_file(export(conversation))[0].tree == conversation.tree


@settings(max_examples=500)
@given(st.sampled_from(SAMPLES), st.data())
def test_any_changed_or_missing_value_gives_a_result_or_a_clear_error(read_file, sample, data):
    sample = copy.deepcopy(sample)
    for _ in range(data.draw(st.integers(1, 4))):
        if places := list(slots(sample)):
            holder, key = places[data.draw(st.integers(0, len(places) - 1))]
            if data.draw(st.booleans()):
                del holder[key]
            else:
                holder[key] = data.draw(json_values)
    assert_result_or_clear_error(read_file, sample)


FILES = [AIDER.encode(), json.dumps(CLAUDE).encode(), zipped({"conversations.json": PLAIN})]


@settings(max_examples=300)
@given(st.sampled_from(FILES), st.integers(0, 999), st.binary(max_size=4), st.integers(0, 4))
def test_any_damage_to_the_bytes_gives_a_result_or_a_clear_error(read_file, file, at, new, cut):
    at %= len(file)
    assert_result_or_clear_error(read_file, file[:at] + new + file[at + cut :])


def test_a_stray_byte_is_named_rather_than_garbling_every_accent(tmp_path):
    path = tmp_path / "chat.json"
    opening = '[{"role": "user", "content": "Grüße aus dem Café, schön"},\n'
    path.write_bytes(opening.encode() + b'{"role": "assistant", "content": "\xe9"}]')
    with pytest.raises(FileError, match="line 2 holds bytes"):
        read_conversations(path)

    path.write_bytes((opening + '{"role": "assistant", "content": "Olé"}]').encode("cp1252"))
    assert read_conversations(path)[0].messages[0].content == "Grüße aus dem Café, schön"
