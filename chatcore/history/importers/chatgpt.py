"""ChatGPT's export: a `mapping` of nodes that name their parents, and a `current_node`."""

import re
from collections.abc import Iterator

from chatcore.history.importers.fields import (
    Record,
    as_count,
    as_id,
    as_list,
    as_record,
    as_records,
    as_role,
    as_text,
    first,
    paragraphs,
    text_and_reasoning,
)
from chatcore.history.importers.times import as_time
from chatcore.history.importers.tree import assemble
from chatcore.history.messages import Conversation, Message
from chatcore.text import fence

NAME = "ChatGPT"

# Older replies cite as 【13†source】. Newer ones fence a citation with private-use characters.
_CITATION = re.compile(
    "【[^【】†]{1,40}†[^【】]*】|\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]"
)
_ENTITY = re.compile('\ue200(?:entity|product_entity)\ue202\\["[^"]*", ?"([^"]*)"')


def matches(record: Record) -> bool:
    # Other tools have a mapping of nodes too, but with messages of other fields.
    nodes = as_record(record.get("mapping")).values()
    return "mapping" in record and (
        "current_node" in record
        or "create_time" in record
        or any("content" in as_record(as_record(node).get("message")) for node in nodes)
    )


def read(record: Record) -> Conversation:
    return assemble(
        _messages(as_record(record["mapping"]), as_text(record.get("default_model_slug"))),
        id=first(record, "conversation_id", "id"),
        title=record.get("title"),
        created=record.get("create_time"),
        updated=record.get("update_time"),
        leaf=record.get("current_node"),
    )


def _messages(mapping: Record, model: str) -> Iterator[Message]:
    nodes = {id: node for id, node in mapping.items() if isinstance(node, dict)}
    parents = {}
    if not all("parent" in node for node in nodes.values()):
        parents = {as_id(c): id for id in nodes for c in as_list(nodes[id].get("children"))}
    for id, node in nodes.items():
        parent = as_id(node.get("parent")) or parents.get(id)
        # The root is a node with no message, so there is nothing to count as left out.
        if parent or node.get("message"):
            yield _message(id, parent, as_record(node.get("message")), model)


def _message(id: str, parent: str | None, entry: Record, model: str) -> Message:
    metadata = as_record(entry.get("metadata"))
    role = as_role(as_record(entry.get("author")).get("role") or entry.get("role"))
    if role == "system" or _is_hidden(entry, metadata):
        return Message("system", "", id=id, parent=parent)
    text, reasoning = _content(entry.get("content"))
    is_reply = role == "assistant"
    return Message(
        id=id,
        parent=parent,
        role=role,
        content=_with_links(text, metadata) if is_reply else text,
        timestamp=as_time(entry.get("create_time")),
        model=(as_text(metadata.get("model_slug")) or model) if is_reply else "",
        reasoning=reasoning,
    )


def _is_hidden(entry: Record, metadata: Record) -> bool:
    return bool(
        entry.get("recipient") not in ("all", "", None)
        or metadata.get("is_visually_hidden_from_conversation")
        or metadata.get("is_user_system_message")
    )


def _content(content: object) -> tuple[str, str]:
    if not isinstance(content, dict):
        return text_and_reasoning(content)
    match content.get("content_type"):
        case "text" | "multimodal_text" | None:
            return text_and_reasoning(first(content, "parts", "text"))
        case "code" if code := as_text(content.get("text")):
            return fence(code, as_text(content.get("language")).replace("unknown", "")), ""
        case "thoughts":
            thoughts = as_records(content.get("thoughts"))
            return "", paragraphs([as_text(first(t, "content", "summary")) for t in thoughts])
    # Profiles, memories, "Thought for 5 seconds", browsing results and the like.
    return "", ""


def _with_links(text: str, metadata: Record) -> str:
    """Turn citation markers into Markdown links, and drop those that the export cannot explain."""
    if text.isascii() or not _CITATION.search(text):
        return text
    by_marker = {}
    for citation in as_records(metadata.get("citations")):
        if marker := _CITATION.match(text, min(as_count(citation.get("start_ix")), len(text))):
            by_marker[marker[0]] = _link(as_record(citation.get("metadata")))
    for reference in as_records(metadata.get("content_references")):
        sources = as_records(reference.get("items")) or [reference]
        if links := as_text(reference.get("alt")) or "".join(map(_link, sources)):
            by_marker[as_text(reference.get("matched_text"))] = links
    return _CITATION.sub(lambda found: by_marker.get(found[0]) or _entity_name(found[0]), text)


def _link(source: Record) -> str:
    url = as_text(source.get("url"))
    label = re.sub(r"[\[\]]", "", as_text(first(source, "title", "attribution"))) or url
    return f" ([{label}]({url}))" if url else ""


def _entity_name(marker: str) -> str:
    entity = _ENTITY.match(marker)
    return entity[1] if entity else ""
