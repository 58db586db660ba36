"""What no search finds: the layout, the files that introduce a repo, and its instructions."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache

from chatcore.retrieval.roles import Role, role_of
from chatcore.search.query import Query
from chatcore.search.terms import terms
from chatcore.tokens import head

_LAYOUT_LINES = 70
_README = re.compile(r"readme(\.(md|rst|txt|adoc|markdown))?", re.IGNORECASE)
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(cfg|py)|package\.json|go\.mod|Cargo\.toml|pom\.xml"
    r"|build\.gradle(\.kts)?|CMakeLists\.txt|.+\.gemspec"
)
_ENTRY_POINT = re.compile(
    r"(__main__|[Mm]ain|cli|app|server|index|lib|__init__|\w*Application)\.\w+"
)
_WHOLE_REPO = frozenset(terms("project repo repository codebase overview architecture readme"))


def wants_overview(query: Query) -> bool:
    """Whether it speaks of the repo as a whole, and of little else."""
    return not _WHOLE_REPO.isdisjoint(query.weights) and len(query.topic - _WHOLE_REPO) <= 1


def _shallowest(paths: Iterable[str], name: re.Pattern[str], start: str) -> list[str]:
    found = [path for path in paths if name.fullmatch(path.rpartition("/")[2])]
    return sorted(found, key=lambda path: (not path.startswith(start), path.count("/"), path))


def overview_files(paths: Collection[str], start: str) -> list[tuple[str, str]]:
    """Paths with their reasons. What lies in the start folder comes first."""
    entries = [p for p in _shallowest(paths, _ENTRY_POINT, start) if role_of(p) is Role.SOURCE]
    return [
        *((path, "the README") for path in _shallowest(paths, _README, start)[:1]),
        *((path, "describes the package") for path in _shallowest(paths, _MANIFEST, start)[:1]),
        *((path, "an entry point") for path in entries[:3]),
    ]


def instruction_files(paths: Collection[str], start: str) -> list[str]:
    """Each AGENTS.md from the root down to the start folder."""
    folders = start.split("/") if start else []
    names = ("/".join([*folders[:depth], "AGENTS.md"]) for depth in range(len(folders) + 1))
    return [name for name in names if name in paths]


def layout(paths: Collection[str], max_tokens: int) -> str:
    """The top of the tree and, below it, the folders that hold the most source."""
    return _layout(tuple(paths), max_tokens)


# The panel asks again after every change to a new conversation.
@lru_cache(maxsize=2)
def _layout(paths: tuple[str, ...], max_tokens: int) -> str:
    by_folder = Counter(path.rpartition("/")[0] or path for path in paths)
    sample = {path.rpartition("/")[0] or path: path for path in paths}
    files: Counter[str] = Counter()
    worth: Counter[str] = Counter()
    # One file speaks for its folder, since telling the role of each would slow a script's start.
    for folder, path in sample.items():
        parts = folder.split("/")
        for depth in range(1, min(len(parts), 5) + 1):
            name = path if folder == path else "/".join(parts[:depth]) + "/"
            files[name] += by_folder[folder]
            worth[name] += by_folder[folder] if role_of(path) is Role.SOURCE else 0
    ranked = sorted(files, key=lambda name: ("/" in name[:-1], -worth[name], name[0] == ".", name))
    lines = [f"{n} ({files[n]} files)" if n.endswith("/") else n for n in ranked[:_LAYOUT_LINES]]
    fitting = head("\n".join(lines) + "\n", max_tokens).split("\n")[:-1]
    return "\n".join(sorted(fitting))
