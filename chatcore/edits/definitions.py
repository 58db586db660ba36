"""Merging rewritten functions, methods and constants into a file, each by its name."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace
from rapidfuzz import fuzz

from chatcore.edits.elision import is_code, is_dots
from chatcore.edits.indent import indent
from chatcore.edits.parts import Part, parts_of
from chatcore.edits.weave import indented_like, rewritten

_SAME_STATEMENT, _SAME_COMMENT = 75, 50
_WORD = re.compile(r"\w+")
_TAKES_SELF = re.compile(r"\(\s*(?:&?(?:mut )?self|cls)\b")
_USES_THIS = re.compile(r"\bthis\.")
_FUNCTION_WORD = re.compile(r"\bfunction +(?=\w)")


class Source(Struct, frozen=True):
    lines: Sequence[str]
    top: Part

    def of(self, part: Part) -> list[str]:
        return list(self.lines[part.start : part.end])

    def code(self, part: Part) -> str:
        return "\n".join(line.strip() for line in self.lines[part.head : part.end] if line.strip())

    def header_end(self, part: Part) -> int:
        rows = range(part.head, part.body or part.head + 1)
        return max((row for row in rows if is_code(self.lines[row])), default=part.head) + 1


class Splice(Struct, frozen=True):
    start: int
    end: int
    lines: list[str]


def file_source(path: str, lines: Sequence[str]) -> Source | None:
    top = parts_of(path, lines)
    return Source(lines, top) if top else None


def listed_source(path: str, lines: Sequence[str]) -> Source | None:
    """None if the listing is not whole statements of that file's language."""
    # A copy often starts at the first character of a decorator, without its indentation.
    if len(lines) > 1 and lines[0].startswith("@") and lines[0].count("(") == lines[0].count(")"):
        lines = [indent(lines[1]) + lines[0], *lines[1:]]
    margin = min((indent(line) for line in lines if is_code(line)), key=len, default="")
    bare = ["" if is_dots(line) else line.removeprefix(margin) for line in lines]
    if top := parts_of(path, bare, strict=True):
        return Source(lines, top)
    # In some languages a method parses only inside a class.
    wrapped = parts_of(path, ["class Listing {", *bare, "}"], strict=True)
    return Source(["", *lines, ""], wrapped.parts[0]) if wrapped and wrapped.parts else None


class Merge:
    """What the listing changes in the file. It never removes a definition."""

    def __init__(self, file: Source, listing: Source, on_disk: Source, lead_in: str) -> None:
        self._file, self._listing = file, listing
        self._spoken_of = set(_WORD.findall(lead_in))
        self._on_disk = {(part.name, on_disk.code(part)) for part in on_disk.top.within()}
        self.splices: list[Splice] = []
        self.likeness: list[float] = []
        """For each definition that the file has too, how alike the two are, up to 100."""
        self.left_out: list[str] = []
        """The first line of each statement for which there is no place."""
        self._merge(file.top, listing.top)
        if self.splices:
            self._add_imports()

    @property
    def has_definitions(self) -> bool:
        """If not, the listing may be a few lines from inside a function."""
        kinds = {part.kind for part in self._listing.top.parts}
        return bool(self.likeness or kinds & {"function", "type"})

    def _merge(self, scope: Part, listed: Part) -> None:
        twins = {part: self._twin(part, scope) for part in listed.parts if part.kind != "import"}
        order = list(twins)
        for index, (part, twin) in enumerate(twins.items()):
            if twin:
                self._rewrite(twin, part)
                continue
            earlier = next(filter(None, map(twins.get, reversed(order[:index]))), None)
            later = next(filter(None, map(twins.get, order[index + 1 :])), None)
            if self._belongs(part, listed, between=bool(earlier and later)):
                self._insert(part, scope, earlier, later)
            elif part.head not in listed.doc:
                self.left_out.append(self._listing.lines[part.head])

    def _twin(self, part: Part, scope: Part) -> Part | None:
        """A method may be listed without its class. Overloads go by likeness."""
        code = self._listing.code(part)

        def likeness(other: Part) -> float:
            return fuzz.ratio(code, self._file.code(other))

        def named(parts: Sequence[Part]) -> list[Part]:
            return [other for other in parts if other.name == part.name and other.kind != "import"]

        if part.kind == "other":
            found = [other for other in named(scope.parts) if likeness(other) >= _SAME_STATEMENT]
        elif scope is not self._file.top:
            # A plain function may be listed inside a class that it was never in.
            head = self._listing.lines[part.head]
            is_plain = part.kind == "function" and part.start == part.head and not part.is_method
            strayed = is_plain and not _TAKES_SELF.search(head)
            found = named(scope.parts) or (named(self._file.top.parts) if strayed else [])
        elif part.kind == "function" or not named(scope.parts):
            found = named([*scope.within()])
        else:
            found = named(scope.parts)
        twin = max(found, key=likeness, default=None)
        if twin and part.name:
            self.likeness.append(likeness(twin))
        return twin

    def _rewrite(self, old: Part, new: Part) -> None:
        if old.start == old.head and new.start < new.head:
            old = self._with_comment_above(old, new)
        # A copy of what is on disk says nothing against a pending edit.
        lead = self._listing.lines[new.start : new.head]
        known = {line.strip() for line in self._file.lines[old.start : old.head]}
        if (new.name, self._listing.code(new)) in self._on_disk and known >= {
            *map(str.strip, lead)
        }:
            return
        if old.kind == new.kind == "type" and old.body:
            if not new.body:
                return  # Just its name, as in `class Cart: ...`.
            ends = self._file.header_end(old), self._listing.header_end(new)
            header = self._reworded(old, new, *ends)
            # Around a few of its members, `class Cart:` only says where they go.
            words = {*_WORD.findall(" ".join(self._file.lines[old.start : ends[0]]))}
            if len(new.parts) >= len(old.parts) or {*_WORD.findall(" ".join(header))} - words:
                self._splice(old.start, ends[0], header)
            self._merge(old, new)
        else:
            self._splice(old.start, old.end, self._reworded(old, new, old.end, new.end))

    def _with_comment_above(self, old: Part, new: Part) -> Part:
        """A blank line may part a definition from the comment that the listing repeats."""
        lines, start = self._file.lines, old.start - 1
        if start < 1 or lines[start].strip():
            return old
        while start and lines[start - 1].strip():
            start -= 1
        is_comment = all(part.end <= start or part.head >= old.head for part in self._around(old))
        listed = "".join(self._listing.lines[new.start : new.head])
        is_alike = fuzz.ratio("".join(lines[start : old.start]), listed) >= _SAME_COMMENT
        return replace(old, start=start) if is_comment and is_alike else old

    def _around(self, part: Part) -> Sequence[Part]:
        """It and the parts beside it."""
        return (self._class_of(part) or self._file.top).parts

    def _class_of(self, member: Part | None) -> Part | None:
        return next((owner for owner in self._classes() if member in owner.parts), None)

    def _classes(self) -> list[Part]:
        return [part for part in self._file.top.within() if part.kind == "type" and part.parts]

    def _reworded(self, old: Part, new: Part, old_end: int, new_end: int) -> list[str]:
        """With the decorators, modifiers and docstring that the listing spared itself."""
        before, file = self._file.lines[old.start : old_end], self._file.lines
        lines = list(self._listing.lines[new.start : new_end])
        lines = indented_like(lines, indent(file[old.head]), file)
        if old.doc and not new.doc and new.body and old.kind != "type":
            at = new.body - new.start
            lines[at:at] = file[old.doc.start : old.doc.stop]
        if old.is_method and not new.is_method:
            lines = self._as_method(lines, new, old)
        if old.prefix and not new.prefix:
            head = lines[new.head - new.start]
            lines[new.head - new.start] = indent(head) + old.prefix + head.lstrip()
        if new.start == new.head:
            lines[:0] = file[old.start : old.head]
        # A member of a list, such as a method of an object, keeps its comma.
        if before[-1].endswith(",") and not lines[-1].endswith(","):
            lines[-1] = lines[-1].removesuffix(";") + ","
        doc = range(old.doc.start - old.start, old.doc.stop - old.start)
        return rewritten(before, lines, is_table=old.kind == "value", doc=doc)

    def _as_method(self, lines: list[str], part: Part, model: Part) -> list[str]:
        """Outside its class, a JavaScript method gets written as a function."""
        if _FUNCTION_WORD.search(self._file.lines[model.head]):
            return lines
        at = part.head - part.start
        return [*lines[:at], _FUNCTION_WORD.sub("", lines[at], count=1), *lines[at + 1 :]]

    def _splice(self, start: int, end: int, lines: list[str]) -> None:
        overlaps = any(other.start < end and start < other.end for other in self.splices)
        if lines != list(self._file.lines[start:end]) and not overlaps:
            self.splices.append(Splice(start, end, lines))

    def _belongs(self, part: Part, listed: Part, *, between: bool) -> bool:
        """A listing often ends in an example of use, which is no part of the file."""
        if part.kind in ("function", "type") or (between and listed is self._listing.top):
            return True
        if part.kind != "value":
            return False
        users = (other for other in listed.parts if other.kind in ("function", "type"))
        used = any(part.name in _WORD.findall(self._listing.code(other)) for other in users)
        return used or part.name.isupper() or listed is not self._listing.top

    def _insert(self, part: Part, scope: Part, earlier: Part | None, later: Part | None) -> None:
        """Beside its neighbour in the listing, or else after the last of its kind."""
        if scope is self._file.top and self._is_member(part, earlier or later):
            if not (owner := self._owner(part, earlier or later)):
                self.left_out.append(self._listing.lines[part.head])
                return
            scope = owner
        earlier, later = (other if other in scope.parts else None for other in (earlier, later))
        if part.kind == "value" and not earlier:
            later = None
        if not (earlier or later):
            earlier = _last_before(part, scope)
        beside = earlier or later or (scope.parts[0] if scope.parts else None)
        margin = indent(self._file.lines[beside.head]) if beside else ""
        lines = indented_like(self._listing.of(part), margin, self._file.lines)
        if beside and beside.is_method and not part.is_method:
            lines = self._as_method(lines, part, beside)
        gap = [""] * self._spacing(part, beside, scope)
        if earlier:
            self.splices.append(Splice(earlier.end, earlier.end, gap + lines))
        else:
            at = beside.start if beside else scope.end
            self.splices.append(Splice(at, at, lines + gap if beside else lines))

    def _is_member(self, part: Part, neighbour: Part | None) -> bool:
        """Whether something new that is listed without a class belongs in one."""
        head = self._listing.lines[part.head]
        if part.is_method or _TAKES_SELF.search(head):
            return True
        if part.kind == "function":
            is_plain = _FUNCTION_WORD.match(head.lstrip()) and part.name[:1].islower()
            return bool(
                is_plain and _USES_THIS.search(self._listing.code(part)) and self._classes()
            )
        if part.kind != "value" or not head.lstrip().startswith(part.name):
            return False
        if neighbour:
            return neighbour.kind == "value" and self._class_of(neighbour) is not None
        return any(
            owner.name in self._spoken_of and any(each.kind == "value" for each in owner.parts)
            for owner in self._classes()
        )

    def _owner(self, member: Part, neighbour: Part | None) -> Part | None:
        """Its neighbour's class, the one that the reply names, or that with most of its words."""
        words = set(_WORD.findall(self._listing.code(member)))

        def fit(owner: Part) -> tuple[bool, bool, int]:
            shared = words & {*_WORD.findall(self._file.code(owner))}
            return neighbour in owner.parts, owner.name in self._spoken_of, len(shared)

        return max(self._classes(), key=fit, default=None)

    def _spacing(self, part: Part, beside: Part | None, scope: Part) -> int:
        if part.kind in ("value", "other"):
            return 0 if beside and beside.kind in ("value", "other") else 1
        pairs = zip(scope.parts, scope.parts[1:], strict=False)
        gaps = [b.start - a.end for a, b in pairs if b.kind in ("function", "type")]
        return min(max(gaps, key=gaps.count, default=1), 2)

    def _add_imports(self) -> None:
        file, listing = self._file, self._listing
        have = [part for part in file.top.parts if part.kind == "import"]
        new = []
        for part in listing.top.parts:
            words = set(_WORD.findall(listing.code(part)))
            known = any(words <= {*_WORD.findall(file.code(other))} for other in have)
            if part.kind == "import" and not known and not self._imports_itself(part):
                new += indented_like(listing.of(part), "", file.lines)
        if new:
            first = next((p for p in file.top.parts if p.kind != "other"), None)
            at = have[-1].end if have else first.start if first else len(file.lines)
            self.splices.insert(0, Splice(at, at, new if have else [*new, ""]))

    def _imports_itself(self, part: Part) -> bool:
        """As an example of use does."""
        defined = {p.name for p in self._file.top.parts if p.kind in ("function", "type")}
        return not defined.isdisjoint(_WORD.findall(self._listing.code(part))[-1:])


def _last_before(part: Part, scope: Part) -> Part | None:
    """A constant goes above the functions, and a function after the last of them."""
    definitions = [other for other in scope.parts if other.kind in ("function", "type")]
    if part.kind == "value" and definitions:
        above = scope.parts[: scope.parts.index(definitions[0])]
        return above[-1] if above else None
    return next(reversed(definitions or scope.parts), None)
