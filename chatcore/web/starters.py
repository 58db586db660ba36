"""First questions to offer, drawn from the repo and its uncommitted changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from chatcore.retrieval.roles import Role, role_of
from chatcore.workspace.files import Workspace
from chatcore.workspace.git import changed_files

_OFFERED = 4
_GENERATED_SIZE = 150_000
"""A source file larger than this is seldom one that a person wrote."""


@dataclass(frozen=True)
class Starter:
    kind: str
    """The name of its icon."""
    text: str


def starters_for(workspace: Workspace) -> list[Starter]:
    sizes = {path: stamp[0] for path, stamp in workspace.stamps().items()}
    return choose_starters(sizes, changed_files(workspace))


def choose_starters(sizes: Mapping[str, int], changed: Sequence[str]) -> list[Starter]:
    if not sizes:
        return []
    roles = {path: role_of(path) for path in sizes}
    source = [p for p, role in roles.items() if role is Role.SOURCE and sizes[p] < _GENERATED_SIZE]
    largest = sorted(source, key=lambda path: -sizes[path] / (path.count("/") + 1))
    edited = [path for path in changed if roles.get(path) is Role.SOURCE]
    found = [Starter("folder", "What does this project do, and how is it laid out?")]
    if changed:
        found.append(Starter("branch", "Review my uncommitted changes"))
    found += [Starter("edit", f"Write tests for my changes to {path}") for path in edited[:1]]
    found += [Starter("file", f"Walk me through {path}") for path in largest[:1]]
    if Role.TEST in roles.values():
        found.append(Starter("check", "How are the tests organised, and how do I run them?"))
    found += [Starter("search", f"What could go wrong in {path}?") for path in largest[1:3]]
    return found[:_OFFERED]
