"""The edits of one repo."""

from collections.abc import Callable, Mapping

from chatcore.edits.changes import ChangeSet
from chatcore.edits.journal import Journal
from chatcore.edits.ledger import Ledger
from chatcore.edits.proposal import UNDECIDED, EditError, Proposal
from chatcore.history.store import Store
from chatcore.workspace.files import Workspace


class Editor:
    def __init__(self, workspace: Workspace, store: Store) -> None:
        self._workspace = workspace
        self._ledger = Ledger(store.database, str(workspace.root))
        self._journal = Journal(workspace.root, store.database.path, self._ledger.last_commit)
        self._journal.recover()

    def changes(self, conversation: str, on_branch: Callable[[str], bool] = bool) -> ChangeSet:
        """`on_branch` tells whether a reply is among those showing. By default all are."""
        return ChangeSet(self._workspace, self._ledger, self._journal, conversation, on_branch)

    def propose(
        self, conversation: str, message: str, reply: str, seen: Mapping[str, str]
    ) -> Proposal | None:
        return self.changes(conversation).take_reply(message, reply, seen)

    def accept(self, conversation: str, message: str) -> Proposal:
        """Write all that is undecided on that reply's card."""
        changes = self.changes(conversation)
        if not (card := changes.cards([message]).get(message)):
            raise EditError("That reply proposes no edits.")
        return changes.accept(card.having(*UNDECIDED).ids)
