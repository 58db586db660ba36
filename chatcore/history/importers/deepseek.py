"""DeepSeek's export: a `mapping` of nodes like ChatGPT's, whose messages are typed `fragments`."""

from chatcore.history.importers.fields import (
    Record,
    as_id,
    as_record,
    as_records,
    as_text,
    paragraphs,
)
from chatcore.history.importers.times import as_time
from chatcore.history.importers.tree import assemble
from chatcore.history.messages import Conversation, Message

NAME = "DeepSeek"


def matches(record: Record) -> bool:
    nodes = as_record(record.get("mapping")).values()
    return any("fragments" in as_record(as_record(node).get("message")) for node in nodes)


def read(record: Record) -> Conversation:
    nodes = {id: as_record(node) for id, node in as_record(record["mapping"]).items()}
    return assemble(
        (_message(id, node) for id, node in nodes.items() if node.get("message")),
        id=record.get("id"),
        title=record.get("title"),
        created=record.get("inserted_at"),
        updated=record.get("updated_at"),
    )


def _message(id: str, node: Record) -> Message:
    entry = as_record(node["message"])

    def text_of(kind: str) -> str:
        fragments = as_records(entry.get("fragments"))
        return paragraphs([as_text(f.get("content")) for f in fragments if f.get("type") == kind])

    question = text_of("REQUEST")
    return Message(
        id=id,
        parent=as_id(node.get("parent")) or None,
        role="user" if question else "assistant",
        content=question or text_of("RESPONSE"),
        timestamp=as_time(entry.get("inserted_at")),
        model="" if question else as_text(entry.get("model")),
        reasoning=text_of("THINK"),
    )
