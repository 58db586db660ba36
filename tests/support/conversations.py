"""Small files in each tool's format, and ways to read and check them."""

import json
from datetime import datetime

import pytest


@pytest.fixture
def read_file(tmp_path):
    """Reads bytes, text or a JSON value as a conversation file."""
    from chatcore.history.files import read_conversations

    def read(content, **limits):
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        path = tmp_path / "upload"
        path.write_bytes(content)
        conversations = read_conversations(path, **limits)
        for conversation in conversations:
            assert_sound(conversation)
        return conversations

    return read


def assert_sound(conversation):
    seen = set()
    for message in conversation.tree:
        assert message.id and message.id not in seen
        assert message.parent is None or message.parent in seen
        assert message.status != "streaming"
        assert message.content.encode().decode() == message.content
        assert not message.timestamp or datetime.fromisoformat(message.timestamp).tzinfo
        seen.add(message.id)
    assert conversation.id
    assert conversation.leaf in seen if seen else conversation.leaf is None


def said(conversation):
    return [message.content for message in conversation.messages]


def node(parent, role, content, time=None, **fields):
    """A node of ChatGPT's `mapping`."""
    if isinstance(content, str):
        content = {"content_type": "text", "parts": [content]}
    message = {"author": {"role": role}, "content": content, "create_time": time, **fields}
    return {"parent": parent, "message": message}


def chatgpt(id="c1", current="a2", **nodes):
    nodes = nodes or {
        "s": node("root", "system", ""),
        "q": node("s", "user", "Où?", 1700000000.5),
        "a2": node("q", "assistant", "There", 1700000020, metadata={"model_slug": "gpt-4o"}),
        "a1": node("q", "assistant", "Here", 1700000010),
    }
    mapping = {"root": {"parent": None, "message": None}, **nodes}
    return {"id": id, "title": "Places", "mapping": mapping, "current_node": current}


CLAUDE = {
    "uuid": "c1",
    "name": "Logs",
    "model": "claude-sonnet-4",
    "chat_messages": [
        {
            "uuid": "a",
            "sender": "assistant",
            "created_at": "2025-01-01T10:00:05Z",
            "text": "Hmm.Look:This block is not supported on your current device yet.Done",
            "content": [
                {"type": "thinking", "thinking": "Hmm."},
                {"type": "text", "text": " Look:"},
                {"type": "tool_use", "name": "artifacts", "input": {"id": "f.py", "content": "1"}},
                {"type": "tool_result", "content": [{"type": "text", "text": "OK"}]},
                {"type": "text", "text": "Done"},
            ],
        },
        {
            "uuid": "q",
            "sender": "human",
            "created_at": "2025-01-01T10:00:00Z",
            "text": "Why?",
            "attachments": [{"file_name": "a.log", "extracted_content": "boom"}],
        },
    ],
}

OPEN_WEBUI = {
    "id": "c1",
    "title": "Cache",
    "created_at": 1700000000,
    "chat": {
        "messages": [{"role": "user", "content": "stale"}],
        "history": {
            "currentId": "a1",
            "messages": {
                "a1": {
                    "parentId": "q",
                    "role": "assistant",
                    "model": "qwen3",
                    "timestamp": 1700000001,
                    "usage": {"prompt_tokens": 5, "completion_tokens": 2},
                    "content": '<details type="reasoning" done="true">\n<summary>Thought</summary>'
                    '\n> a &lt; b\n</details>\n<details type="tool_calls" name="f">x</details>\n'
                    "First <details>mine</details>",
                },
                "a2": {
                    "parentId": "q",
                    "role": "assistant",
                    "timestamp": 1700000002,
                    "content": "",
                    "output": [
                        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "R"}]},
                        {"type": "message", "content": [{"type": "output_text", "text": "Second"}]},
                    ],
                },
                "q": {"parentId": None, "role": "user", "content": "Q", "timestamp": 1700000000},
            },
        },
    },
}

LIBRECHAT = {
    "conversationId": "c1",
    "title": "Story",
    "options": {"model": "gpt-4o"},
    "recursive": True,
    "messagesTree": [
        {
            "messageId": "q",
            "parentMessageId": "00000000-0000-0000-0000-000000000000",
            "isCreatedByUser": True,
            "text": "Q",
            "createdAt": "2024-05-01T16:35:11.530Z",
            "children": [
                {"messageId": "a1", "isCreatedByUser": False, "text": "Oops", "error": True},
                {
                    "messageId": "a2",
                    "isCreatedByUser": False,
                    "text": "",
                    "content": [
                        {"type": "think", "think": "R"},
                        {"type": "tool_call", "tool_call": {"name": "f"}},
                        {"type": "text", "text": {"value": "A"}},
                    ],
                },
            ],
        }
    ],
}

# The two spaces that end aider's own lines are written as "~~".
AIDER = """
# aider chat started at 2025-03-01 09:00:00

> Main model: gpt-4o with diff edit format~~

#### /ask what is~~
#### this?~~

#### what is~~
#### this?~~

<thinking-content-7b>

Let me see.

</thinking-content-7b>

A parser.

#### A heading

> A quote~~
> of the model's

> Tokens: 5k sent, 1k cache hit, 60 received.
Cost: $0.02 message.~~

#### Add file to the chat? (Y)es/(N)o [Yes]: y~~

#### /run make~~
> first line

third line~~

#### /model o3~~
> Main model: o3 with diff edit format~~

#### /code /api/users fails~~

Fixed.

> Applied edit to a.py~~

# aider chat started at 2025-03-02 09:00:00

> Model: o3~~
""".replace("~~", "  ")

PLAIN = [{"role": "user", "content": "Où est le café?"}, {"role": "assistant", "content": "Là."}]


def adopt(store, conversation, **options):
    from chatcore.history.adopt import adopt_all

    return adopt_all(store, [conversation], **options)[0]
