"""Searching the files that the index does not hold yet, for as long as a question can wait."""

import math
import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress

from chatcore.retrieval.documents import MAX_INDEXED_BYTES, document_of, searchable
from chatcore.retrieval.index import Index, create_parts, write
from chatcore.retrieval.live_index import View
from chatcore.retrieval.roles import Role, is_code, role_of
from chatcore.search.query import Query
from chatcore.search.words import root

_MOST_NEEDLES = 12
_MOST_FILES = 30
_FILE_OVERHEAD_BYTES = 1000
_MOST_BYTES = 1_200_000
_ALWAYS_SCANNED_BYTES = 8_000_000
"""They take a tenth of a second, and are most of a small repo's source."""


def direct_index(view: View, query: Query | None, named: Collection[str], deadline: float) -> Index:
    """An index in memory, of the named files and of those that have the query's rarest words."""
    paths = [path for path in named if path in view.pending]
    if len(view.pending) <= _MOST_FILES:
        paths += view.pending
    elif query:
        paths += _holders(view, query, deadline)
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
    said = sorted(query.topic, key=lambda term: (-query.weights[term], -len(term), term))
    names = sorted(name.lower() for name in query.names)[: _MOST_NEEDLES // 2]
    needles = list(dict.fromkeys([*names, *map(root, said)]))[:_MOST_NEEDLES]
    found = dict(_scan(view, needles, deadline)) if needles else {}
    holders = Counter(needle for counts in found.values() for needle in counts)

    def worth(path: str) -> float:
        name, size = path.rpartition("/")[2].lower(), view.pending[path] / 5000
        return sum(
            (count / (count + 1 + size) + (1 if needle in name else 0))
            * math.log((len(found) + 1) / holders[needle])
            for needle, count in found[path].items()
        ) * (1 if role_of(path) is Role.SOURCE else 0.5)

    return sorted(found, key=worth, reverse=True)


def _scan(view: View, needles: list[str], deadline: float) -> Iterator[tuple[str, dict[str, int]]]:
    in_path = re.compile("|".join(map(re.escape, needles))).search
    likely_first = sorted(
        view.pending, key=lambda p: (not is_code(p), not in_path(p.lower()), p.count("/"))
    )
    scanned = 0
    for path in likely_first:
        scanned += min(view.pending[path], MAX_INDEXED_BYTES) + _FILE_OVERHEAD_BYTES
        if scanned > _ALWAYS_SCANNED_BYTES and time.monotonic() > deadline:
            return
        if view.pending[path] <= MAX_INDEXED_BYTES:
            with suppress(OSError), open(os.path.join(view.workspace.root, path), "rb", 0) as file:
                text = (os.fsencode(path) + file.read()).lower()
                if counts := {n: count for n in needles if (count := text.count(n.encode()))}:
                    yield path, counts
