"""The `desk` fixture: an Editor on a real repo and database, with one conversation."""

import hashlib
import itertools
import os

import pytest


def block(path, search, replace):
    """A search-and-replace block. Each text ends in a newline, unless it is empty."""
    return f"{path}\n```\n<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n```\n"


def snapshot(root):
    """Everything under a folder but .git: each mode, and each file's bytes."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (root / folder / name for name in folders + files):
            data = path.read_bytes() if path.is_file() else None
            found[path.relative_to(root).as_posix()] = (data, path.lstat().st_mode)
    return found


class Desk:
    def __init__(self, root, database):
        self.root, self.database_path = root, database
        self.conversation = "talk"
        self.messages = (f"m{os.getpid()}-{n}" for n in itertools.count())
        self.left = set()
        """The replies that are not on the current branch."""
        self.open()

    def open(self):
        from chatcore.edits import Editor
        from chatcore.history.database import Database
        from chatcore.history.store import Store
        from chatcore.workspace.files import Workspace

        self.store = Store(Database(self.database_path), str(self.root))
        self.store.create(self.conversation)
        self.editor = Editor(Workspace(self.root), self.store)
        self.changes = self.editor.changes(self.conversation, lambda id: id not in self.left)

    def close(self):
        self.store.database.close()

    def restart(self):
        self.close()
        self.open()

    def read(self, path):
        return (self.root / path).read_bytes()

    def digests(self, paths):
        return {path: hashlib.sha256(self.read(path)).hexdigest() for path in paths}

    def propose(self, reply, seen=(), **options):
        return self.changes.take_reply(next(self.messages), reply, self.digests(seen), **options)

    def accept(self, proposal, path=None):
        return self.changes.accept((proposal.named(path) if path else proposal).ids, again=True)

    def apply(self, reply, seen=(), **options):
        return self.accept(self.propose(reply, seen, **options))

    def undo(self):
        return self.changes.undo(self.changes.history().steps[-1:])

    def latest(self, proposal):
        return self.changes.cards([proposal.message])[proposal.message]

    def refusal(self, reply, seen=(), **options):
        """Why the reply cannot be applied, having checked that accepting it writes nothing."""
        from chatcore.edits import EditError

        before = snapshot(self.root)
        proposal = self.propose(reply, seen, **options)
        with pytest.raises(EditError, match="Nothing was written"):
            self.accept(proposal)
        assert snapshot(self.root) == before
        self.changes.reject(proposal.ids)
        return "\n".join(problem for file in proposal.files for problem in file.problems)


@pytest.fixture
def desk(repo, tmp_path):
    desk = Desk(repo.root, tmp_path / "chatcore.db")
    yield desk
    desk.close()
