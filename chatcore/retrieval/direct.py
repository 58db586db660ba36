"""Searching the files that the index does not hold yet, for as long as a question can wait."""

import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress

from chatcore.retrieval.documents import MAX_INDEXED_BYTES, document_of, searchable
from chatcore.retrieval.index import Index, create_parts, write
from chatcore.retrieval.live_index import View
from chatcore.retrieval.roles import is_code
from chatcore.search.query import Query
from chatcore.search.words import root

_MOST_NEEDLES = 6
_MOST_FILES = 30
_MOST_BYTES = 800_000


def direct_index(view: View, query: Query, named: Collection[str], deadline: float) -> Index:
    """An index in memory, of the named files and of those that have the query's rarest words."""
    paths = [path for path in named if path in view.pending]
    paths += view.pending if len(view.pending) <= _MOST_FILES else _holders(view, query, deadline)
    documents, room = [], _MOST_BYTES
    for path in list(dict.fromkeys(paths))[:_MOST_FILES]:
        if view.pending[path] <= room:
            room -= view.pending[path]
            file = searchable(str(view.workspace.root), path)
            documents.append(document_of(file, view.versions[path], parse=False))
    parts = create_parts(None)
    write(parts, documents)
    return Index(parts)


def _holders(view: View, query: Query, deadline: float) -> list[str]:
    """Best first. A word counts for more in a path than in the text, and the rarer it is."""
    longest_first = sorted(map(root, query.topic), key=lambda word: (-len(word), word))
    needles = [*sorted(name.lower() for name in query.names), *longest_first][:_MOST_NEEDLES]
    found = dict(_scan(view, needles, deadline)) if needles else {}
    holders = Counter(needle for counts in found.values() for needle in counts)

    def worth(path: str) -> float:
        return sum(
            (count / (count + 2) + 1 + (2 if needle in path.lower() else 0))
            / holders[needle] ** 0.5
            for needle, count in found[path].items()
        )

    return sorted(found, key=lambda path: (not is_code(path), -worth(path)))


def _scan(view: View, needles: list[str], deadline: float) -> Iterator[tuple[str, dict[str, int]]]:
    in_path = re.compile("|".join(map(re.escape, needles))).search
    likely_first = sorted(view.pending, key=lambda p: (not in_path(p.lower()), p.count("/")))
    for place, path in enumerate(likely_first):
        if place > _MOST_FILES and time.monotonic() > deadline:
            return
        if view.pending[path] <= MAX_INDEXED_BYTES:
            with suppress(OSError), open(os.path.join(view.workspace.root, path), "rb", 0) as file:
                text = (os.fsencode(path) + file.read()).lower()
                if counts := {n: count for n in needles if (count := text.count(n.encode()))}:
                    yield path, counts
