"""A database of format 1, which every later release must open whole. Never regenerate it."""

import shutil
from contextlib import closing
from pathlib import Path

from chatcore.edits.ledger import Ledger
from chatcore.history.messages import Usage
from chatcore.history.recovery import open_record
from chatcore.history.search import Search
from chatcore.history.store import Store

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
        assert store.prompt(header.id, edit.id)[-1]["content"].endswith("Raise it to 20%")
        assert [hit.message for hit in search.words("nineteen")] == [answer.id]
        (planned,) = ledger.planned(entries := ledger.entries(header.id))
        assert (planned.change.path, planned.change.state) == ("tax.py", "accepted")
        assert (planned.old, planned.new) == (b"RATE = 0.19\n", b"RATE = 0.2\n")
        assert entries[0].message == edit.id
        assert ledger.step(planned.change.step).modes == {"tax.py": 0o644}
