"""The code under discussion, and the ways to find and change it."""

from chatcore.edits import Editor
from chatcore.history.store import Store
from chatcore.retrieval import Retriever
from chatcore.tools.mcp_servers import McpServers
from chatcore.workspace.files import Workspace
from chatcore.workspace.picker import Picker


class Repo:
    def __init__(self, workspace: Workspace, store: Store) -> None:
        self.workspace = workspace
        self.retriever = Retriever(workspace)
        self.picker = Picker(workspace)
        self.editor = Editor(workspace, store)
        self.servers = McpServers(workspace.root)
