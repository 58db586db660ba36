import json

import pytest

from chatcore.history.messages import Attachment, Usage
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


def test_chatgpt_opens_on_the_current_branch_with_its_times_and_keeps_the_other(read_file):
    [conversation] = read_file([chatgpt(current="a1")])
    assert (conversation.id, conversation.title, conversation.left_out) == ("c1", "Places", 1)
    assert [(m.content, m.timestamp) for m in conversation.messages] == [
        ("Où?", "2023-11-14T22:13:20.500+00:00"),
        ("Here", "2023-11-14T22:13:30.000+00:00"),
    ]
    assert [(m.id, m.model) for m in conversation.tree] == [("q", ""), ("a1", ""), ("a2", "gpt-4o")]


@pytest.mark.parametrize("current", [None, "gone", "s"])
def test_chatgpt_without_a_usable_pointer_opens_on_the_newest_reply(read_file, current):
    assert said(read_file(chatgpt(current=current))[0]) == ["Où?", "There"]


def test_chatgpt_leaves_out_and_counts_profile_hidden_and_tool_messages(read_file):
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "file-1"}
    speech = {"content_type": "audio_transcription", "text": "Spoken"}
    export = chatgpt(
        current="late",
        p=node("root", "user", {"content_type": "user_editable_context", "user_profile": "Me"}),
        h=node("p", "user", "Hidden", metadata={"is_visually_hidden_from_conversation": True}),
        q=node("h", "user", {"content_type": "multimodal_text", "parts": [picture, speech, "Q"]}),
        call=node("q", "assistant", "search()", recipient="browser"),
        result=node("call", "tool", "Found"),
        t=node("result", "assistant", {"content_type": "thoughts", "thoughts": [{"content": "R"}]}),
        r=node("t", "assistant", {"content_type": "reasoning_recap", "content": "Thought for 2s"}),
        a=node("r", "assistant", {"content_type": "code", "language": "python", "text": "x = 1"}),
        late=node("a", "tool", "Saved"),
    )
    [conversation] = read_file(export)
    assert said(conversation) == ["Spoken\n\nQ", "```python\nx = 1\n```"]
    assert conversation.messages[1].reasoning == "R"
    assert conversation.left_out == 7


def test_chatgpt_citations_become_links(read_file):
    cite, other = "\ue200cite\ue202turn0\ue201", "\ue200cite\ue202turn1\ue201"
    entity = '\ue200entity\ue202["software","Node.js",0]\ue201'
    metadata = {
        "citations": [{"start_ix": 1, "metadata": {"title": "Old", "url": "https://a.test"}}],
        "content_references": [
            {"matched_text": cite, "alt": "([New](https://b.test))"},
            {"matched_text": other, "items": [{"title": "C", "url": "https://c.test"}]},
            {"matched_text": " ", "alt": "sources"},
        ],
    }
    text = f"A【1†source】 B {cite}{other} {entity}【2†lost】 【kept】"
    [conversation] = read_file(chatgpt(a=node("root", "assistant", text, metadata=metadata)))
    assert said(conversation) == [
        "A ([Old](https://a.test)) B ([New](https://b.test)) ([C](https://c.test)) Node.js 【kept】"
    ]


def test_chatgpt_nodes_without_parents_are_linked_by_children(read_file):
    export = chatgpt(current="a1")
    export["mapping"]["q"]["children"] = ["a1"]
    del export["mapping"]["a1"]["parent"]
    assert said(read_file(export)[0]) == ["Où?", "Here"]


def test_claude_is_put_in_order_with_thinking_uploads_and_artifacts(read_file):
    question, answer = read_file([CLAUDE])[0].messages
    assert (question.content, question.attachments) == ("Why?", (Attachment("a.log", "boom"),))
    assert (answer.content, answer.reasoning) == ("Look:\n\nDone", "Hmm.")
    assert (answer.model, answer.attachments) == ("claude-sonnet-4", (Attachment("f.py", "1"),))


@pytest.mark.parametrize(("leaf", "answer"), [("a1", "Old"), (None, "New")])
def test_claude_branches_open_on_the_named_leaf_or_else_the_newest(read_file, leaf, answer):
    rows = [("q", "0-0", "human", "Q"), ("a1", "q", "assistant", "Old")]
    messages = [
        {"uuid": id, "parent_message_uuid": parent, "sender": sender, "text": text}
        for id, parent, sender, text in [*rows, ("a2", "q", "assistant", "New")]
    ]
    [conversation] = read_file({"chat_messages": messages, "current_leaf_message_uuid": leaf})
    assert (said(conversation), len(conversation.tree)) == (["Q", answer], 3)


def test_claude_tags_of_2024_become_reasoning_and_code(read_file):
    text = 'Hi\n<antThinking>R</antThinking>\n<antArtifact language="go">\nx\n</antArtifact>'
    [answer] = read_file({"chat_messages": [{"sender": "assistant", "text": text}]})[0].messages
    assert (answer.content, answer.reasoning) == ("Hi\n```go\nx\n```", "R")


@pytest.mark.parametrize("export", [[OPEN_WEBUI], OPEN_WEBUI["chat"]], ids=["export", "bare"])
def test_open_webui_follows_current_id_and_not_the_stale_list(read_file, export):
    [conversation] = read_file(export)
    assert said(conversation) == ["Q", "First <details>mine</details>"]
    _, first, second = conversation.tree
    assert (first.reasoning, first.model, first.usage) == ("a < b", "qwen3", Usage(5, 2))
    assert (second.content, second.reasoning) == ("Second", "R")


def test_open_webui_without_history_reads_the_list(read_file):
    [conversation] = read_file([{"title": "Old", "chat": {"messages": PLAIN}}])
    assert (conversation.title, said(conversation)) == ("Old", ["Où est le café?", "Là."])


def test_librechat_tree_opens_on_the_last_child(read_file):
    [conversation] = read_file(LIBRECHAT)
    assert said(conversation) == ["Q", "A"]
    assert [m.status for m in conversation.tree] == ["done", "failed", "done"]
    assert (conversation.tree[2].reasoning, conversation.tree[2].model) == ("R", "gpt-4o")


def test_librechat_list_may_name_a_child_before_its_parent(read_file):
    messages = [
        {"messageId": "a", "parentMessageId": "q", "isCreatedByUser": False, "text": "A"},
        {"messageId": "q", "parentMessageId": None, "isCreatedByUser": True, "text": "Q"},
    ]
    assert said(read_file({"messages": messages})[0]) == ["Q", "A"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_aider_tells_its_own_lines_from_the_models(read_file, line_end):
    session, empty = read_file(AIDER.replace("\n", line_end))
    assert [(m.role, m.content, m.model) for m in session.messages] == [
        ("user", "what is\nthis?", ""),
        ("assistant", "A parser.\n\n#### A heading\n\n> A quote  \n> of the model's", "gpt-4o"),
        ("user", "/api/users fails", ""),
        ("assistant", "Fixed.", "o3"),
    ]
    assert session.messages[1].reasoning == "Let me see."
    assert session.messages[0].timestamp == session.created != ""
    assert empty.tree == []


def test_aider_history_with_trimmed_line_ends_is_read_by_prefix(read_file):
    text = "# aider chat started at 2025-03-01 09:00:00\n> Aider\n#### Q\nA\n> Tokens: 1\n"
    assert said(read_file(text)[0]) == ["Q", "A"]


def test_gptcode_list_keeps_nanosecond_times_to_the_microsecond(read_file):
    entry = {"Role": "user", "Content": "Q", "Timestamp": "2025-11-03T10:15:30.123456789-03:00"}
    [conversation] = read_file([entry])
    assert conversation.messages[0].timestamp == "2025-11-03T13:15:30.123456+00:00"
    assert conversation.title == "Q"


def test_openai_list_keeps_text_parts_and_two_turns_of_one_role(read_file):
    picture = {"type": "image_url", "image_url": {"url": "data:"}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "One"}, picture]},
        {"role": "user", "content": "Two"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "42"},
        {"role": "user", "content": [{"type": "tool_result", "content": "42"}]},
        {"role": "assistant", "content": "A", "reasoning_content": "R"},
    ]
    [conversation] = read_file({"model": "gpt-4o", "messages": messages})
    assert (said(conversation), conversation.left_out) == (["One", "Two", "A"], 4)
    assert (conversation.messages[2].model, conversation.messages[2].reasoning) == ("gpt-4o", "R")


@pytest.mark.parametrize(
    ("lines", "count"),
    [(PLAIN, 1), ([{"messages": PLAIN}] * 2, 2), ([PLAIN] * 3, 3)],
    ids=["a message a line", "an object a line", "a list a line"],
)
def test_json_lines(read_file, lines, count):
    conversations = read_file("\r\n\r\n".join(map(json.dumps, lines)) + "\n")
    assert list(map(said, conversations)) == [["Où est le café?", "Là."]] * count


@pytest.mark.parametrize("speakers", [("human", "gpt"), ("User", "ChatGPT"), ("user", "bard")])
def test_sharegpt_role_spellings(read_file, speakers):
    turns = [{"from": speaker, "value": "x"} for speaker in ("system", *speakers, "observation")]
    [conversation] = read_file([{"id": 7, "conversations": turns}])
    assert [m.role for m in conversation.messages] == ["user", "assistant"]
    assert (conversation.id, conversation.left_out) == ("7", 2)


def test_an_export_wrapped_in_an_object_is_read(read_file):
    found = read_file({"conversations": [chatgpt("one"), None, chatgpt("two")]})
    assert [conversation.id for conversation in found] == ["one", "two"]


def test_deepseek_keeps_reasoning_and_opens_on_the_last_regeneration(read_file):
    def entry(parent, **fragments):
        typed = [{"type": kind, "content": text} for kind, text in fragments.items()]
        message = {"model": "deepseek-reasoner", "inserted_at": "2025-03-01T10:00:00+08:00"}
        return {"parent": parent, "message": message | {"fragments": typed}}

    mapping = {
        "root": {"parent": None, "message": None},
        "1": entry("root", REQUEST="How do I sort?"),
        "2": entry("1", RESPONSE="By hand."),
        "3": entry("1", THINK="A list, then", RESPONSE="Use sorted."),
    }
    [conversation] = read_file([{"id": "c1", "title": "Sorting", "mapping": mapping}])
    assert said(conversation) == ["How do I sort?", "Use sorted."] and len(conversation.tree) == 3
    reply = conversation.messages[-1]
    assert (reply.reasoning, reply.timestamp) == ("A list, then", "2025-03-01T02:00:00.000+00:00")
