"""Two tantivy indexes, of files and of their chunks: what goes in and what can be asked."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, lru_cache
from hashlib import blake2b
from pathlib import Path

import tantivy
from msgspec import Struct, msgpack
from tantivy import DocAddress, Document, Occur, Query

from chatcore.retrieval.chunks import Span
from chatcore.retrieval.documents import FileTerms
from chatcore.retrieval.outline import Outline
from chatcore.retrieval.roles import Role

Weights = Mapping[str, float]
"""Search terms, and how much each counts. In a chunk's body, "two terms" is a phrase."""

_TEXT_FIELDS = {
    "files": ("body", "folder", "name", "defines", "symbols", "imports"),
    "chunks": ("body", "title"),
}
_WRITER_MEMORY = 48_000_000
_SPAN_BITS = 24
_CACHED_TERMS = 4096
_CACHED_FILES = 1024
_ENTRY = msgpack.Decoder(tuple[str, Role, bytes, float])


@cache
def _schema(part: str) -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("file", indexed=True, fast=True)
    for field in _TEXT_FIELDS[part]:
        kept = "position" if (part, field) == ("chunks", "body") else "freq"
        builder.add_text_field(field, tokenizer_name="whitespace", index_option=kept)
    if part == "files":
        builder.add_integer_field("role", indexed=True)
        builder.add_integer_field("ancestors", indexed=True)
        builder.add_bytes_field("entry", stored=True)
    else:
        builder.add_integer_field("span", fast=True)
    return builder.build()


@lru_cache(_CACHED_FILES)
def _file_id(path: str) -> int:
    return int.from_bytes(blake2b(path.encode(errors="replace"), digest_size=7).digest())


def _open(folder: Path, part: str) -> tantivy.Index:
    (folder / part).mkdir(parents=True, exist_ok=True)
    index = tantivy.Index(_schema(part), str(folder / part))
    index.config_reader("manual")
    return index


def _document(numbers: Mapping[str, int], **texts: str) -> Document:
    document = Document()
    for field, number in numbers.items():
        document.add_integer(field, number)
    for field, text in texts.items():
        document.add_text(field, text)
    return document


class Writer:
    """Only one may be open on a folder. Nothing shows until `commit`."""

    def __init__(self, folder: Path) -> None:
        self._files, self._chunks = (
            _open(folder, part).writer(_WRITER_MEMORY, 1) for part in _TEXT_FIELDS
        )

    def remove(self, path: str) -> None:
        self._files.delete_documents_by_term("file", _file_id(path))
        self._chunks.delete_documents_by_term("file", _file_id(path))

    def add(self, terms: FileTerms) -> None:
        path, file = terms.path, _file_id(terms.path)
        document = _document({"file": file, "role": terms.role.value}, **terms.fields)
        for (start, end), body, title in terms.chunks:
            numbers = {"file": file, "span": start << _SPAN_BITS | end}
            self._chunks.add_document(_document(numbers, body=body, title=title))
            document.add_text("body", body)
        for slash in re.finditer("/", path):
            document.add_integer("ancestors", _file_id(path[: slash.end()]))
        entry = path, terms.role, terms.packed_outline, terms.comments
        document.add_bytes("entry", msgpack.encode(entry))
        self._files.add_document(document)

    def commit(self) -> None:
        def finish(writer: tantivy.IndexWriter) -> None:
            writer.commit()
            writer.wait_merging_threads()

        with ThreadPoolExecutor(2) as both:
            list(both.map(finish, (self._chunks, self._files)))


class Entry(Struct, frozen=True, dict=True):
    """A file as it was indexed."""

    path: str
    role: Role
    packed_outline: bytes
    comments: float

    @cached_property
    def outline(self) -> Outline:
        return msgpack.decode(self.packed_outline, type=Outline)


def _one_of(part: str, field: str, values: Iterable[int]) -> Query:
    """It adds nothing to a score. term_set_query would take half a millisecond to set up."""
    each = [(Occur.Should, Query.term_query(_schema(part), field, v, "basic")) for v in values]
    return Query.const_score_query(Query.boolean_query(each), 0)


def _among(part: str, query: Query, field: str, values: Iterable[int]) -> Query:
    return Query.boolean_query([(Occur.Must, _one_of(part, field, values)), (Occur.Must, query)])


class Index:
    """One unchanging view of the index, safe to share between threads. Scores are BM25."""

    def __init__(self, folder: Path) -> None:
        self._files, self._chunks = (_open(folder, part).searcher() for part in _TEXT_FIELDS)
        self.size = self._files.num_docs
        self.rarity = lru_cache(_CACHED_TERMS)(self._rarity)
        self._matching = lru_cache(4 * _CACHED_TERMS)(self._term_query)
        self._entry = lru_cache(_CACHED_FILES)(self._stored_entry)

    def files_with(self, term: str, field: str = "body") -> int:
        return self._files.doc_freq(field, term)

    def _rarity(self, term: str) -> float:
        """From 0 for a term in every chunk to 1 for a term in one; 0 for a term in none."""
        holders = self._chunks.doc_freq("body", term) or self.files_with(term)
        holders = holders or self.files_with(term, "name")
        total = max(self._chunks.num_docs, holders) + 1
        return math.log(total / holders) / math.log(total) if holders else 0.0

    def _term_query(self, part: str, field: str, term: str) -> Query | None:
        """None if nothing can match. Most terms are in no name or title, and each clause costs."""
        if " " in term and field == "body":
            return Query.phrase_query(_schema(part), field, [*term.split()])
        searcher = self._files if part == "files" else self._chunks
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
        """The files that match best. `under` holds folders, each with a final slash."""
        query = _among("files", self._any_of("files", fields), "role", map(int, roles))
        if under:
            query = _among("files", query, "ancestors", map(_file_id, under))
        return self._entries(query, limit)

    def entries(self, paths: Collection[str]) -> list[Entry]:
        query = _one_of("files", "file", map(_file_id, paths))
        return self._entries(query, len(paths)) if paths else []

    def _entries(self, query: Query, limit: int) -> list[Entry]:
        hits = self._files.search(query, limit, count=False).hits
        return [self._entry(at.segment_ord, at.doc) for _, at in hits]

    def _stored_entry(self, segment: int, number: int) -> Entry:
        return Entry(*_ENTRY.decode(self._files.doc(DocAddress(segment, number))["entry"][0]))

    def file_scores(self, field: str, weights: Weights, paths: Collection[str]) -> dict[str, float]:
        ids: dict[object, str] = {_file_id(path): path for path in paths}
        query = _among(
            "files", self._any_of("files", {field: weights}), "file", map(_file_id, paths)
        )
        hits = self._files.search(query, len(ids) + 1, count=False).hits
        files = self._files.fast_field_values("file", [at for _, at in hits])
        return {ids[file]: score for file, (score, _) in zip(files, hits, strict=True)}

    def coverage(self, weights: Weights, paths: Collection[str]) -> float:
        """The most weight that one of these files holds. A term that names nothing counts half."""

        def best_field(term: str, weight: float) -> Query:
            shares = {"name": 1, "folder": 1, "defines": 1, "body": 0.5}
            return Query.disjunction_max_query(
                [
                    Query.const_score_query(query, weight * share)
                    for field, share in shares.items()
                    if (query := self._matching("files", field, term))
                ]
            )

        held = Query.boolean_query([(Occur.Should, best_field(*item)) for item in weights.items()])
        hits = self._files.search(_among("files", held, "file", map(_file_id, paths)), 1).hits
        return float(hits[0][0]) if hits else 0.0

    def chunk_scores(
        self, fields: Mapping[str, Weights], paths: Collection[str], limit: int
    ) -> list[tuple[str, Span, float]]:
        """The best chunks of these files, best first."""
        ids: dict[object, str] = {_file_id(path): path for path in paths}
        query = _among("chunks", self._any_of("chunks", fields), "file", map(_file_id, paths))
        hits = self._chunks.search(query, limit, count=False).hits
        addresses = [at for _, at in hits]
        files = self._chunks.fast_field_values("file", addresses)
        spans = self._chunks.fast_field_values("span", addresses)
        return [
            (ids[file], divmod(int(span or 0), 1 << _SPAN_BITS), score)
            for file, span, (score, _) in zip(files, spans, hits, strict=True)
        ]
