"""The code under discussion, and the ways to find and change it."""

import os

from chatcore.chat.record import Record
from chatcore.edits import ChangeSet, Editor
from chatcore.history.store import Store
from chatcore.retrieval import Retriever
from chatcore.tools.mcp_servers import McpServers
from chatcore.workspace.files import Workspace
from chatcore.workspace.picker import Picker


class Repo:
    def __init__(self, workspace: Workspace, store: Store, *, by_meaning: bool) -> None:
        self.workspace = workspace
        self.retriever = Retriever(workspace, by_meaning=by_meaning)
        self.picker = Picker(workspace)
        self.editor = Editor(workspace, store)
        self.servers = McpServers(workspace.root)

    def changes_in(self, record: Record) -> ChangeSet:
        """The change set of whichever branch of that conversation is showing."""
        return self.editor.changes(record.id, record.tree.shows)

    @property
    def is_gone(self) -> bool:
        """Whether its folder was moved, deleted or unmounted since the start."""
        try:
            with os.scandir(self.workspace.root) as entries:
                # An unmounted drive leaves an empty folder, which a git repo never is.
                return self.workspace.in_git and next(entries, None) is None
        except OSError:
            return True

    @property
    def gone_notice(self) -> str:
        folder = os.fsencode(self.workspace.root).decode(errors="replace")
        return (
            f"The repo's folder, {folder}, is gone, so no code can be read or changed. Put it "
            "back, or start Chatcore where it is now: your conversations follow it."
        )
