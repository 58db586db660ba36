"""Two tantivy indexes, of files and of their units: what goes in and what can be asked."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from typing import cast

import tantivy
from msgspec import msgpack
from tantivy import DocAddress, Occur, Query

from chatcore.retrieval.documents import Document, Entry, number_of
from chatcore.retrieval.roles import Role

Weights = Mapping[str, float]
"""Search terms, and how much each counts. In a unit's body, "two terms" is a phrase."""
Parts = tuple[tantivy.Index, tantivy.Index]
"""The files and the units."""

_TEXT_FIELDS = {
    "files": ("body", "folder", "name", "defines", "symbols"),
    "units": ("body", "title"),
}
_WRITER_MEMORY = 96_000_000
_CACHED_TERMS = 4096
_CACHED_FILES = 1024
_ENTRY = msgpack.Decoder(Entry)


@cache
def _schema(part: str) -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("version", indexed=True, fast=True)
    for field in _TEXT_FIELDS[part]:
        kept = "position" if (part, field) == ("units", "body") else "freq"
        builder.add_text_field(field, tokenizer_name="whitespace", index_option=kept)
    if part == "files":
        builder.add_integer_field("role", indexed=True)
        builder.add_integer_field("places", indexed=True)
        builder.add_bytes_field("entry", stored=True)
    else:
        builder.add_integer_field("number", fast=True)
    return builder.build()


def create_parts(folder: Path | None) -> Parts:
    """Without a folder, they are kept in memory."""

    def create(part: str) -> tantivy.Index:
        if folder:
            (folder / part).mkdir(parents=True)
        return tantivy.Index(_schema(part), str(folder / part) if folder else None)

    return create("files"), create("units")


def open_parts(folder: Path) -> Parts:
    return tantivy.Index.open(str(folder / "files")), tantivy.Index.open(str(folder / "units"))


def _record(numbers: Mapping[str, int], **texts: str) -> tantivy.Document:
    record = tantivy.Document()
    for field, number in numbers.items():
        record.add_integer(field, number)
    for field, text in texts.items():
        record.add_text(field, text)
    return record


def write(parts: Parts, added: Iterable[Document], removed: Iterable[int] = ()) -> None:
    """Only one process may write at a time."""
    files, units = (part.writer(_WRITER_MEMORY, 1) for part in parts)
    for version in removed:
        files.delete_documents_by_term("version", version)
        units.delete_documents_by_term("version", version)
    for document in added:
        entry = document.entry
        record = _record({"version": entry.version, "role": entry.role.value}, **document.fields)
        for number, (body, title) in enumerate(document.units):
            numbers = {"version": entry.version, "number": number}
            units.add_document(_record(numbers, body=body, title=title))
            record.add_text("body", body)
        for end in re.finditer("/|$", entry.path):
            record.add_integer("places", number_of(entry.path[: end.start()]))
        record.add_bytes("entry", msgpack.encode(entry))
        files.add_document(record)
    # A file counts as indexed once it is among the files, so its units must be safe first.
    units.commit()
    with ThreadPoolExecutor(1) as beside:
        merging = beside.submit(units.wait_merging_threads)
        files.commit()
        files.wait_merging_threads()
        merging.result()


def _one_of(part: str, field: str, values: Iterable[int]) -> Query:
    """It adds nothing to a score. term_set_query would take half a millisecond to set up."""
    each = [(Occur.Should, Query.term_query(_schema(part), field, v, "basic")) for v in values]
    return Query.const_score_query(Query.boolean_query(each), 0)


def _among(part: str, query: Query, field: str, values: Iterable[int]) -> Query:
    return Query.boolean_query([(Occur.Must, _one_of(part, field, values)), (Occur.Must, query)])


def _column(
    searcher: tantivy.Searcher, field: str, hits: list[tuple[float, DocAddress]]
) -> list[int]:
    return cast(list[int], searcher.fast_field_values(field, [at for _, at in hits]))


class Index:
    """One unchanging view of the index, safe to share between threads. Scores are BM25."""

    def __init__(self, parts: Parts) -> None:
        for part in parts:
            part.config_reader("manual")
        self._files, self._units = (part.searcher() for part in parts)
        self.unit_count = self._units.num_docs
        self.rarity = lru_cache(_CACHED_TERMS)(self._rarity)
        self.files_with = lru_cache(4 * _CACHED_TERMS)(self._files_with)
        self._matching = lru_cache(4 * _CACHED_TERMS)(self._term_query)
        self._entry = lru_cache(_CACHED_FILES)(self._stored_entry)

    def versions(self) -> set[int]:
        hits = self._files.search(Query.all_query(), self._files.num_docs + 1, count=False).hits
        return set(_column(self._files, "version", hits))

    def _files_with(self, term: str, field: str = "body") -> int:
        """It may count older versions too, for a while."""
        return self._files.doc_freq(field, term)

    def _rarity(self, term: str) -> float:
        """From 0 for a term in every unit to 1 for a term in one; 0 for a term in none."""
        holders = self._units.doc_freq("body", term) or self.files_with(term, "name")
        holders = holders or self.files_with(term, "folder")
        total = max(self.unit_count, holders) + 1
        return math.log(total / holders) / math.log(total) if holders else 0.0

    def _term_query(self, part: str, field: str, term: str) -> Query | None:
        """None if nothing can match. Most terms are in no name or title, and each clause costs."""
        if " " in term and field == "body":
            return Query.phrase_query(_schema(part), field, [*term.split()])
        searcher = self._files if part == "files" else self._units
        is_held = searcher.doc_freq(field, term)
        return Query.term_query(_schema(part), field, term, "freq") if is_held else None

    def _any_of(self, part: str, fields: Mapping[str, Weights]) -> Query:
        return Query.boolean_query(
            [
                (Occur.Should, Query.boost_query(query, weight))
                for field, weights in fields.items()
                for term, weight in weights.items()
                if (query := self._matching(part, field, term))
            ]
        )

    def find(
        self,
        fields: Mapping[str, Weights],
        limit: int,
        roles: Iterable[Role] = tuple(Role),
        under: Collection[str] = (),
    ) -> list[Entry]:
        """The files that match best. `under` holds paths of folders or files."""
        query = _among("files", self._any_of("files", fields), "role", map(int, roles))
        if under:
            query = _among("files", query, "places", map(number_of, under))
        return self._entries(query, limit)

    def entries(self, versions: Collection[int]) -> list[Entry]:
        return self._entries(_one_of("files", "version", versions), 2 * len(versions) + 1)

    def _entries(self, query: Query, limit: int) -> list[Entry]:
        hits = self._files.search(query, limit, count=False).hits
        return [self._entry(at.segment_ord, at.doc) for _, at in hits]

    def _stored_entry(self, segment: int, number: int) -> Entry:
        return _ENTRY.decode(self._files.doc(DocAddress(segment, number))["entry"][0])

    def file_scores(self, field: str, weights: Weights, among: Collection[int]) -> dict[int, float]:
        """By version."""
        query = _among("files", self._any_of("files", {field: weights}), "version", among)
        hits = self._files.search(query, len(among) + 1, count=False).hits
        versions = _column(self._files, "version", hits)
        return {version: score for version, (score, _) in zip(versions, hits, strict=True)}

    def unit_scores(
        self, fields: Mapping[str, Weights], among: Collection[int], limit: int
    ) -> dict[tuple[int, int], float]:
        """The best units of these files, best first, by version and number."""
        query = _among("units", self._any_of("units", fields), "version", among)
        hits = self._units.search(query, limit, count=False).hits
        versions, numbers = (_column(self._units, field, hits) for field in ("version", "number"))
        return {(v, n): score for v, n, (score, _) in zip(versions, numbers, hits, strict=True)}
