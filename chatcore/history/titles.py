"""Finding conversations by their titles. There are few enough to need no index."""

from itertools import islice

from chatcore.history.database import Database
from chatcore.history.query import SearchWords
from chatcore.search.words import skeleton

_MOST = 100


def matching_titles(
    database: Database, repo: str, guest: str, query: SearchWords
) -> list[tuple[str, str, str, str]]:
    """The id, title, leaf and time of the latest conversations with each of the query's words."""
    if not (traces := query.traces()):
        return []
    rows = database.query(
        "SELECT id, title, leaf, updated FROM conversations WHERE repo = ? AND guest = ?"
        " AND deleted IS NULL AND leaf IS NOT NULL ORDER BY updated DESC",
        *(repo, guest),
    )
    likely = (row for row in rows if all(map(skeleton(row[1]).__contains__, traces)))
    return list(islice((row for row in likely if query.is_in(row[1])), _MOST))
