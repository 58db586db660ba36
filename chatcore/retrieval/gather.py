"""From a message to its snippets: a new subject, the last one again, the diff, or nothing."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from msgspec.structs import replace

from chatcore.errors import FileError
from chatcore.retrieval import overview, wording
from chatcore.retrieval.inquiry import Inquiry
from chatcore.retrieval.keeper import View
from chatcore.retrieval.needs import Gathered, Need
from chatcore.retrieval.packing import Bin, Run, pack
from chatcore.retrieval.query import subject_terms
from chatcore.retrieval.relevance import shows, stays_on
from chatcore.retrieval.roles import module_name
from chatcore.retrieval.selection import LEADING_FILES, Reader
from chatcore.retrieval.subject import Anchors
from chatcore.workspace.paths import is_log
from chatcore.workspace.snippets import Snippet, snippet_of

FOLLOW_UP_TOKENS = 1000
"""For more code on the same subject, unless the message names what it wants."""
INSTRUCTIONS_TOKENS = 1000

_INSTRUCTIONS_REASON = "the repo's instructions for assistants"
_NAMED_REASON = "named in the message"
_EDITED_TOKENS = 650
_WIDE_MARGIN = 9.0
_NARROW_MARGIN = 2.0
_CLOSEST_NEIGHBOURS = 5


def search(view: View, text: str, max_tokens: int) -> list[Snippet]:
    need = Need(text=text, subject_tokens=max_tokens, extra_tokens=0, by_owner=False)
    inquiry, bin = Inquiry(view, need), Bin(max_tokens)
    pack(chain(inquiry.definitions(), inquiry.matches(_WIDE_MARGIN, LEADING_FILES)), [bin])
    return _best_first(bin.snippets(), inquiry.order)


def gather(view: View, need: Need, anchors: Anchors) -> Gathered:
    inquiry = Inquiry(view, need)
    follows = _follows(inquiry)
    about_changes = any(source.reason == overview.CHANGES_REASON for source in need.subject)
    gathered = None
    if wording.wants_changes(need.text) or (follows and about_changes):
        gathered = _changes(inquiry)
    elif follows:
        gathered = _follow_up(inquiry, anchors)
    elif wording.wants_overview(need.text) and not inquiry.named.is_explicit:
        gathered = _overview(inquiry)
    gathered = gathered or _new_subject(inquiry)
    for snippet in gathered.subject:
        if snippet.digest and (file := inquiry.reader.read(snippet.path)):
            anchors.remember(snippet, file)
    notes = [*inquiry.named.notes, *gathered.notes]
    if view.workspace.is_capped and not follows and gathered.ranked:
        notes.append(
            f"Only {len(view.files):,} files nearest the top of this folder were searched. "
            "Start in a project's own folder to search all of it."
        )
    return replace(gathered, notes=tuple(dict.fromkeys(notes)))


def _follows(inquiry: Inquiry) -> bool:
    need = inquiry.need
    subject = [source for source in need.subject if source.reason != _INSTRUCTIONS_REASON]
    if not subject or wording.wants_overview(need.text):
        return False
    if inquiry.asked_paths:
        names = [*map(module_name, inquiry.asked_paths), *inquiry.query.names]
        # A file that came along as a dependency is a new subject once it is asked about.
        defined = () if inquiry.asked_files else inquiry.named.definitions
        is_held = subject[0].path in inquiry.asked_paths or any(
            shows(subject, path, (found.start, found.end)) for path, found in defined
        )
        return is_held or wording.refers_back_before(need.text, names)
    if need.pasted:
        return any(file.path == source.path for file in inquiry.files[:1] for source in subject)
    return stays_on(inquiry.view.index, subject, need.text, inquiry.strength, inquiry.files)


def _bins(inquiry: Inquiry) -> list[Bin]:
    """The subject's bin, with the repo's instructions in it, and the bin for the rest."""
    need, view = inquiry.need, inquiry.view
    subject = Bin(need.subject_tokens)
    paths = overview.instruction_files(view.files, view.workspace.start)
    for path in paths:
        if path not in need.skip and (file := inquiry.reader.read(path)):
            room = min(INSTRUCTIONS_TOKENS, need.subject_tokens // 3) // len(paths)
            snippet = snippet_of(file, reason=_INSTRUCTIONS_REASON, max_tokens=room)
            if snippet.tokens <= room and snippet.text:
                subject.put(snippet)
    return [subject, Bin(need.extra_tokens)]


def _put(snippet: Snippet, bins: Sequence[Bin]) -> bool:
    return any(bin.put(snippet) for bin in bins)


def _pack_named(inquiry: Inquiry, bins: Sequence[Bin], open_bins: Sequence[Bin], loan: int) -> None:
    """Logs by their tails, then the other files and definitions that the message asks about."""
    loan = loan if inquiry.asked_files else 0
    open_bins[0].grow(loan)
    logs = [path for path in inquiry.asked_paths if is_log(path) and path not in inquiry.need.skip]
    for path in logs:
        taken = any(bin.holding(path) for bin in bins)
        if not taken and (file := inquiry.reader.read(path)):
            room = (open_bins[0].room or open_bins[-1].room) // len(logs)
            _put(snippet_of(file, reason=_NAMED_REASON, max_tokens=room), open_bins)
    pack(inquiry.asked_for(sum(bin.room for bin in bins)), bins)
    open_bins[0].room = max(open_bins[0].room - loan, 0)


def _new_subject(inquiry: Inquiry) -> Gathered:
    named = inquiry.named
    pointed = named.files or named.folders or named.definitions
    if not (pointed or inquiry.calls_for_code):
        return Gathered()
    bins = _bins(inquiry)
    _pack_named(inquiry, bins, bins, inquiry.need.named_tokens)
    if inquiry.asks_about_a_log:
        pack(inquiry.mentioned(), bins)
    if wording.is_instruction(inquiry.need.text) and not inquiry.asked_files:
        pack(inquiry.just_edited(_EDITED_TOKENS), bins)
    if named.is_explicit:
        lead = LEADING_FILES if inquiry.asks_more else 0
        neighbours = inquiry.neighbours()
        runs = chain(
            islice(neighbours, _CLOSEST_NEIGHBOURS if inquiry.asked_files else 0),
            inquiry.matches(_WIDE_MARGIN, lead, only_leading=True),
            inquiry.mentioned(),
            neighbours,
            inquiry.matches(_WIDE_MARGIN / 2, 0) if inquiry.asks_more else (),
        )
    else:
        runs = chain(
            inquiry.matches(_WIDE_MARGIN, LEADING_FILES, only_leading=True),
            inquiry.mentioned(),
            inquiry.matches(_WIDE_MARGIN, 0),
        )
    pack(runs, bins)
    return _result(inquiry, bins)


def _restored(inquiry: Inquiry, anchors: Anchors, room: int) -> Iterator[Snippet]:
    need, reader = inquiry.need, inquiry.reader
    # A stored subject may come from an uploaded file, so only our own memory unlocks a path.
    if need.by_owner:
        reader.unlocked.update(source.path for source in need.subject if anchors.knows(source))
    for source in need.subject:
        if source.path in need.skip:
            continue
        if source.path == overview.LAYOUT_PATH:
            yield overview.layout(inquiry.view.files, need.subject_tokens // 4)
        elif (file := reader.read(source.path)) and (snippet := anchors.again(source, file)):
            if snippet.tokens > room:
                snippet = snippet_of(
                    file, snippet.start, snippet.end, reason=source.reason, max_tokens=room
                )
            yield snippet


def _follow_up(inquiry: Inquiry, anchors: Anchors) -> Gathered | None:
    """None if nothing is left of the subject."""
    need = inquiry.need
    was_named = any(source.reason == _NAMED_REASON for source in need.subject)
    subject = Bin(need.subject_tokens + need.named_tokens * was_named)
    kept = [each for each in _restored(inquiry, anchors, subject.room) if subject.put(each)]
    if all(snippet.reason == _INSTRUCTIONS_REASON for snippet in kept):
        return None
    loan = min(need.named_tokens, subject.room) if was_named else need.named_tokens
    subject.room = 0
    extra = Bin(need.extra_tokens)
    bins = [subject, extra]
    explicit = inquiry.named.is_explicit or need.pasted
    leans_back = wording.refers_back(need.text) and not explicit
    asker = inquiry.in_context([snippet.path for snippet in kept]) if leans_back else inquiry
    # After "explain big.py", "fix it" also needs the part that the subject had no room for.
    _pack_named(asker, bins, [extra], loan)
    pack(inquiry.mentioned(), bins)
    extra.room = min(extra.room, FOLLOW_UP_TOKENS)
    if leans_back or wording.is_instruction(need.text):
        pack(asker.just_edited(min(_EDITED_TOKENS, extra.room)), bins)
    if subject_terms(need.text) and asker.calls_for_code:
        pack(asker.matches(_NARROW_MARGIN, 1), bins)
    added = extra.snippets()
    order = [
        *inquiry.asked_paths,
        *(file.path for file in asker.files[:1] if added),
        *(s.path for s in kept),
    ]
    return Gathered(tuple(kept), tuple(added), tuple(_best_first([*kept, *added], order)))


def _changes(inquiry: Inquiry) -> Gathered:
    bins = _bins(inquiry)
    try:
        diffs, incomplete = overview.changes(inquiry.view.workspace, [bin.room for bin in bins])
    except FileError as error:
        return replace(_new_subject(inquiry), notes=(str(error),))
    if not diffs and not incomplete:
        return replace(_new_subject(inquiry), notes=("There are no uncommitted changes.",))
    for diff in diffs:
        if not _put(diff, bins):
            incomplete.append(diff.path)
    _pack_named(inquiry, bins, bins, inquiry.need.named_tokens)
    gathered = _result(inquiry, bins, [diff.path for diff in diffs])
    if not incomplete:
        return gathered
    names = ", ".join(incomplete[:5]) + (f" and {len(incomplete) - 5} more" * (len(incomplete) > 5))
    return replace(gathered, notes=(f"Not all changes fit the budget. Cut or left out: {names}.",))


def _overview_runs(reader: Reader, tokens: int) -> Iterator[Run]:
    view = reader.view
    for place, (path, reason) in enumerate(
        overview.overview_files(view.files, view.workspace.start)
    ):
        if path not in reader.skip and (file := reader.read(path)):
            start = snippet_of(file, reason=reason, max_tokens=tokens // (8 if place else 2))
            yield Run(file, 1, start.end, reason)


def _overview(inquiry: Inquiry) -> Gathered:
    need, bins = inquiry.need, _bins(inquiry)
    layout = overview.layout(inquiry.view.files, need.subject_tokens // 4)
    if layout.text and layout.path not in need.skip:
        _put(layout, bins)
    runs = list(_overview_runs(inquiry.reader, need.subject_tokens))
    pack(runs, bins)
    return _result(inquiry, bins, [run.file.path for run in runs])


def _best_first(snippets: Sequence[Snippet], order: Sequence[str]) -> list[Snippet]:
    """Each file's first snippet in the files' order, then their others; instructions last."""
    places = {path: place for place, path in enumerate(dict.fromkeys(order))}
    firsts = {snippet.path: snippet for snippet in reversed(snippets)}
    return sorted(
        snippets,
        key=lambda snippet: (
            snippet.reason == _INSTRUCTIONS_REASON and snippet.path not in order[:1],
            snippet is not firsts[snippet.path],
            places.get(snippet.path, len(places)),
        ),
    )


def _result(inquiry: Inquiry, bins: Sequence[Bin], first: Sequence[str] = ()) -> Gathered:
    subject, extra = (bin.snippets() for bin in bins)
    ranked = _best_first([*subject, *extra], [*first, *inquiry.order])
    places = {snippet.path: -place for place, snippet in enumerate(reversed(ranked))}

    def for_reading(snippets: list[Snippet]) -> tuple[Snippet, ...]:
        return tuple(sorted(snippets, key=lambda snippet: (places[snippet.path], snippet.start)))

    notes = tuple(inquiry.cut_notes(ranked))
    return Gathered(for_reading(subject), for_reading(extra), tuple(ranked), notes)
