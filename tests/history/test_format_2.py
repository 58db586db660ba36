"""A database and a file of format 2, which every later release must open whole.

Both hold the same conversation. Never regenerate them.
"""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from chatcore import read_conversations
from chatcore.edits import Editor
from chatcore.history.database import Database
from chatcore.history.exports import export
from chatcore.history.links import LinkStore, Spent, Terms
from chatcore.history.messages import CallPart, Usage
from chatcore.history.queued import QueuedQuestions
from chatcore.history.search import Search
from chatcore.history.store import Store
from chatcore.prompt.archive import Archive
from chatcore.prompt.blocks import as_seen
from chatcore.workspace.files import Workspace

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILE = FIXTURES / "conversation-v2.json"


@pytest.fixture
def store(tmp_path):
    with closing(Database(Path(shutil.copy(FIXTURES / "database-v2.db", tmp_path)))) as database:
        yield Store(database, "/tmp/project")


def test_the_file_opens_whole():
    (conversation,) = read_conversations(FILE)
    question, answer, _, _, _, output, _, _, joiners, _, _, stopped = conversation.messages
    log, picture = question.attachments

    assert (question.content, question.pinned) == ("What is the rate? 税率", True)
    assert (log.text, picture.is_picture, picture.width) == ("error: rate\n", True, 4)
    first = conversation.tree[1]
    assert (first.content, first.reasoning, first.usage) == (
        "It is 19%.",
        "Read it.",
        Usage(90, 5, 64),
    )
    assert [text for _, text in answer.in_order()] == [
        "Let me look.",
        "",
        "",
        "\n\nNineteen percent.",
    ]
    assert answer.parts[1] == CallPart("read_file", {"path": "cart.py"})
    assert output.own_command == "echo checked"
    assert (joiners.author, joiners.sees_repo) == ("Ada (guest 1)", True)
    assert (stopped.content, stopped.status) == ("Half ", "stopped")
    assert conversation.pinned_files == ("tax.py",)
    assert conversation.summary.text == "Goals: raise the rate."
    written = json.loads(export(conversation))
    assert written | {"version": 2} == json.loads(FILE.read_bytes())


def test_the_database_has_the_conversation_with_its_prompts_queue_and_search(store):
    (header,) = store.headers()
    conversation = store.conversation(header)
    answer = conversation.messages[1]

    assert [conversation] == read_conversations(FILE)
    seen = as_seen(Archive(store.database, header.id).read(answer.id))
    assert seen[-1]["role"] == "tool" and "RATE = 0.19" in str(seen)
    (waiting,) = QueuedQuestions(store.database, header.id).all()
    assert waiting.question.content == "And then?"
    assert [each.title for each in store.trash()] == ["About otters"]
    assert conversation.tree[1].id in store.visited(header.id)
    with closing(Search(store)) as search:
        assert [hit.message for hit in search.words("nineteen")] == [answer.id]


def test_the_database_has_its_links_with_their_guests_and_spending(store):
    links = LinkStore(store)
    join, demo = links.records()
    (ada,), (visitor,) = links.guests(join.id), links.guests(demo.id)

    assert (join.terms, demo.terms) == (Terms("local", "join", True), Terms("local", "demo"))
    assert (ada.label, ada.spent) == ("Ada (guest 1)", Spent(1, 103))
    assert [header.title for header in store.headers(visitor.id)] == ["A guest's own"]


def test_its_edits_can_still_be_accepted_and_undone(store, repo):
    repo.write(
        {"tax.py": "RATE = 0.2\n", "cart.py": "def total(prices):\n    return sum(prices)\n"}
    )
    changes = Editor(Workspace(repo.root), store).changes(store.headers()[0].id)
    changes.undo(changes.history().steps)
    changes.accept(changes.pending().ids)
    assert (repo.root / "tax.py").read_text() == "RATE = 0.19\n"
    assert "round(sum(prices))" in (repo.root / "cart.py").read_text()


@pytest.mark.parametrize("name", ["database-v1.db", "database-v2.db"])
def test_an_opened_database_has_the_schema_of_a_new_one(tmp_path, name):
    """A change to the schema needs a new format, and a migration to it."""

    def schema(path):
        with closing(Database(Path(path))) as database:
            return dict(database.query("SELECT name, sql FROM sqlite_schema"))

    assert schema(shutil.copy(FIXTURES / name, tmp_path)) == schema(tmp_path / "new.db")
