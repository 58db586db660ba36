"""A database of format 1, which every later release must open whole. Never regenerate it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from chatcore.edits import Editor
from chatcore.edits.ledger import Ledger
from chatcore.history.messages import Usage
from chatcore.history.recovery import open_record
from chatcore.history.search import Search
from chatcore.history.store import Store
from chatcore.prompt.archive import Archive
from chatcore.prompt.blocks import as_seen
from chatcore.workspace.files import Workspace

REPO = "/tmp/project"


def test_a_format_1_database_opens_whole(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures/database-v1.db"
    database, notice = open_record(Path(shutil.copy(fixture, tmp_path)))
    store, ledger = Store(database, REPO), Ledger(database, REPO)
    with closing(database), closing(Search(store)) as search:
        (header,) = store.headers()
        conversation = store.conversation(header)
        question, answer, _, edit = conversation.messages
        first_answer = conversation.tree[1]

        assert notice == ""
        assert (question.content, question.pinned) == ("What is the rate? 税率", True)
        assert (first_answer.content, answer.content) == ("It is 19%.", "Nineteen percent.")
        assert (first_answer.usage, first_answer.reasoning) == (Usage(90, 5, 64), "Read it.")
        assert conversation.pinned_files == ("tax.py",) == (answer.sources[0].path,)
        assert conversation.summary.text == "Goals: raise the rate."
        seen = as_seen(Archive(database, header.id).read(edit.id))
        assert seen[-1]["content"].endswith("Raise it to 20%")
        assert [hit.message for hit in search.words("nineteen")] == [answer.id]
        (planned,) = ledger.planned(entries := ledger.entries(header.id))
        assert (planned.change.path, planned.change.state) == ("tax.py", "accepted")
        assert (planned.old, planned.new) == (b"RATE = 0.19\n", b"RATE = 0.2\n")
        assert entries[0].message == edit.id
        assert ledger.step(planned.change.step).modes == {"tax.py": 0o644}


def test_look_ups_become_parts_and_every_kept_prompt_reads_as_before(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[1] / "fixtures/database-v1.db", tmp_path))
    titles = ["Read tax.py:1-2", 'Searched for "税"']
    with closing(sqlite3.connect(path)) as old, old:
        key, details = old.execute("SELECT max(key), details FROM messages").fetchone()
        details = json.dumps(json.loads(details) | {"lookups": titles}).encode()
        old.execute("UPDATE messages SET details = ? WHERE key = ?", (details, key))
        texts = dict(old.execute("SELECT digest, text FROM prompt_parts"))
        prompts = old.execute("SELECT conversation, message, parts FROM prompts").fetchall()

    database, _ = open_record(path)
    with closing(database):
        last = Store(database, REPO).messages(prompts[0][0])[-1]
        assert list(last.lookups) == titles
        assert [text for _, text in last.in_order()] == ["", "", last.content]
        assert len(prompts) > 1
        for conversation, message, parts in prompts:
            before = [{"role": role, "content": texts[id]} for role, id in json.loads(parts)]
            assert as_seen(Archive(database, conversation).read(message)) == before


def test_the_proposals_of_format_1_can_still_be_accepted_and_undone(tmp_path, repo):
    repo.write({"tax.py": "RATE = 0.2\n", "a.py": "a\n", "b.py": "b\n"})
    path = Path(shutil.copy(Path(__file__).parents[1] / "fixtures/database-v1.db", tmp_path))
    with closing(sqlite3.connect(path)) as old, old:
        [(talk,)] = old.execute("SELECT conversation FROM proposals")
        passed_over = b'[{"path":"a.py","kind":"change"}]'
        newest = b'[{"path":"b.py","kind":"rename","new_path":"c.py"}]'
        proposals = [(2, talk, "m2", 1, passed_over), (3, talk, "m3", 1, newest)]
        old.executemany("INSERT INTO proposals VALUES (?, ?, ?, ?, ?)", proposals)
        contents = [
            (2, "a.py", b"a\n", b"A\n"),
            (3, "b.py", b"b\n", None),
            (3, "c.py", None, b"b\n"),
        ]
        old.executemany("INSERT INTO edit_contents VALUES (?, ?, ?, ?)", contents)
    with closing(open_record(path)[0]) as database:
        changes = Editor(Workspace(repo.root), Store(database, REPO)).changes(talk)
        changes.undo(changes.history().steps)
        assert changes.pending().paths == ("b.py", "c.py")
        changes.bring_back(changes.history().having("rejected").ids, "")
        changes.accept(changes.pending().ids)
    texts = {file.name: file.read_text() for file in repo.root.glob("*.py")}
    assert texts == {"tax.py": "RATE = 0.19\n", "a.py": "A\n", "c.py": "b\n"}
