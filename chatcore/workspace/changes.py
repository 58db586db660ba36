"""The diff that goes with a question about changes."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from chatcore.errors import FileError
from chatcore.tokens import head
from chatcore.workspace import git_history as history
from chatcore.workspace.files import Workspace
from chatcore.workspace.git import FileDiff, diffs
from chatcore.workspace.git_history import Comparison
from chatcore.workspace.secrets import MASK_PATTERN, mask
from chatcore.workspace.snippets import Snippet

CHANGES_PATH = "(changes)"

_MOST_COMMITS = 30
_BODY_CHARACTERS = 1000
_LEAST_TOKENS_A_FILE = 120
_GENERATED_TOKENS = 600
_GENERATED = re.compile(r"(?:[.-]lock(?:\.\w+)?|\.sum|\.min\.\w+|\.map|\.snap|\.svg)$")
_PASTED_DIFF = re.compile(r"(?m)^@@ -\d")


ReviewKind = Literal["uncommitted", "staged", "any", "branch", "commit", "ref"]
""""any" is whatever work there is: uncommitted, or else the branch's."""


class Review(Struct, frozen=True):
    """The changes that a question asks about."""

    question: str
    kind: ReviewKind
    ref: str = ""
    is_mention: bool = False
    is_guess: bool = False
    """The question may well be about something else."""
    bases: tuple[str, ...] = ()
    """Words that stand where a base would, as "main" in "against main". Most are no refs."""


class Changes(Struct, frozen=True):
    snippets: tuple[Snippet, ...] = ()
    """A list of the commits and files, then one for each changed place."""
    notes: tuple[str, ...] = ()
    is_guess: bool = False


def changes_asked_for(
    workspace: Workspace,
    review: Review | None,
    tokens: int,
    *,
    skip: frozenset[str],
    by_owner: bool,
    attached: Sequence[str] = (),
    guess_tokens: int = 0,
) -> Changes:
    """Empty if it asks for none. `skip` is the dropped files, `attached` the texts sent along.

    A question that only may be about the changes gets `guess_tokens`, and no notes.
    """
    if review is None:
        return Changes()
    if not review.is_mention and any(map(_PASTED_DIFF.search, [review.question, *attached])):
        return Changes()
    if not review.is_guess:
        return _changes(workspace, review, tokens, skip, by_owner)
    guessed = _changes(workspace, review, min(tokens, guess_tokens), skip, by_owner)
    return Changes(guessed.snippets, is_guess=True)


def _changes(
    workspace: Workspace,
    review: Review,
    tokens: int,
    skip: frozenset[str],
    by_owner: bool,
) -> Changes:
    try:
        if not by_owner and review.kind not in ("any", "uncommitted", "staged"):
            return Changes(notes=("Only the owner can bring commits into the conversation.",))
        comparison, files, notes = _compare(workspace, review, by_owner)
        files = [file for file in files if file.path not in skip]
        if not files:
            return Changes(notes=(*notes, f"There are no {comparison.label}."))
        commits = history.commits_in(workspace, comparison, _MOST_COMMITS + 1)
    except FileError as error:
        return Changes(notes=(str(error),))
    overview = _fitted(_overview(comparison, commits, files), tokens // 4)
    overview = overview if overview and overview.text else None
    snippets, cut = _shared(files, comparison.label, tokens - (overview.tokens if overview else 0))
    for file in files:
        if file.note and file.note != "new":
            notes.append(f"{file.path}: {file.note}.")
    notes[8:] = [f"{len(notes) - 8:,} more files have such notes."] if len(notes) > 8 else []
    if cut:
        names = ", ".join(cut[:5]) + (f" and {len(cut) - 5:,} more" if len(cut) > 5 else "")
        notes.append(f"Not all changes fit the budget. Cut or left out: {names}.")
    return Changes((*filter(None, [overview]), *snippets), tuple(notes))


def _compare(
    workspace: Workspace, review: Review, by_owner: bool
) -> tuple[Comparison, list[FileDiff], list[str]]:
    """The first reading of the question that has any changes, or else the most direct one."""
    tried = []
    for comparison, note in _readings(workspace, review, by_owner):
        if files := diffs(workspace, comparison):
            return comparison, files, [note] if note else []
        tried.append(comparison)
    label = tried[0].label
    return replace(tried[0], label=label if "changes" in label else f"changes in {label}"), [], []


def _readings(
    workspace: Workspace, review: Review, by_owner: bool
) -> Iterator[tuple[Comparison, str]]:
    """What the question may mean, best first, each with a note for the user."""
    local = history.uncommitted(workspace)
    bases = (
        word for word in review.bases if by_owner and history.find_commit(workspace.root, word)
    )
    base = next(bases, "")
    if review.kind == "ref":
        yield history.since(workspace, review.ref), ""
    elif review.kind == "commit":
        yield history.one_commit(workspace, review.ref), ""
    elif review.kind == "staged":
        yield Comparison("staged changes", local.old, history.STAGED), ""
        yield local, "Nothing is staged, so these are the uncommitted changes."
    elif review.kind == "branch" or base:
        yield from _branch_readings(workspace, review.question, base)
        yield local, "This branch has no commits of its own, so these are the uncommitted changes."
    else:
        yield local, ""
        if (
            review.kind == "any"
            and by_owner
            and local.old
            and (base := history.base_branch(workspace))
        ):
            note = f"Nothing is uncommitted, so these are this branch's changes since {base}."
            yield history.since(workspace, base), note


def _branch_readings(
    workspace: Workspace, question: str, base: str
) -> Iterator[tuple[Comparison, str]]:
    if not history.find_commit(workspace.root, "HEAD"):
        return
    words = {word.rstrip(".") for word in re.findall(r"[\w/.-]+", question[:1000])} - {base}
    number = re.search(r"(?i)\b(?:pr|mr|request) ?#?(\d+)", question)
    own = workspace.branch()
    for branch in history.branches(workspace):
        name = branch.removeprefix("origin/")
        is_the_pr = number and re.search(rf"\b(?:pr|pull|mr)\W?{number[1]}\b", name)
        # A branch may be called "review" or "fix", so a plain word must stand beside "branch".
        is_named = words & {branch, name} and (
            not name.isalpha() or re.search(rf"(?i)branch \W?{name}\b|\b{name}\W? branch", question)
        )
        if name != own and (is_the_pr or is_named):
            start = base or history.base_branch(workspace, branch) or "HEAD"
            yield history.since(workspace, f"{start}...{branch}"), ""
    if chosen := base or history.base_branch(workspace):
        note = ""
        if number:
            note = f"Pull requests are not fetched, so these are the changes here since {chosen}."
        elif not base and re.search(r"(?i)\b(?:against|versus|vs)\b", question):
            note = f"No such base was found, so these are the changes since {chosen}."
        yield history.since(workspace, chosen), note


def _overview(
    comparison: Comparison, commits: Sequence[history.Commit], files: Sequence[FileDiff]
) -> Snippet:
    entries = [commit.described(_BODY_CHARACTERS) for commit in commits[:_MOST_COMMITS]]
    rows = [f"{mask(comparison.label).text}; git_diff and git_show give whatever is cut."]
    if entries:
        more = " (the newest)" if len(commits) > _MOST_COMMITS else ""
        rows += [f"Commits{more}:", *(entry.text for entry in entries)]
    rows += [f"Files ({len(files):,}):", *(file.summary for file in files)]
    held_back = tuple(note for entry in entries for note in entry.held_back)
    text = "\n".join(rows)
    return Snippet(CHANGES_PATH, 1, 1, text, comparison.label, held_back=held_back, form="plain")


def _snippets(file: FileDiff, label: str) -> list[Snippet]:
    reason = ", ".join(filter(None, [file.note, label]))
    if not file.hunks:
        return [Snippet(file.path, 0, 0, "", reason, form="diff")]
    return [
        Snippet(
            file.path,
            hunk.start,
            hunk.end,
            hunk.text,
            reason,
            held_back=file.held_back if MASK_PATTERN.search(hunk.text) else (),
            form="diff",
        )
        for hunk in file.hunks
    ]


def _shared(files: Sequence[FileDiff], label: str, tokens: int) -> tuple[list[Snippet], list[str]]:
    """Small diffs stay whole and large ones share the rest. Also gives the paths that were cut."""
    whole = {file.path: _snippets(file, label) for file in files}
    sizes = {path: sum(snippet.tokens + 1 for snippet in whole[path]) for path in whole}
    shown, least = [], 0
    for path in sorted(whole, key=lambda path: bool(_GENERATED.search(path))):
        least += min(sizes[path], _LEAST_TOKENS_A_FILE)
        if least <= tokens:
            shown.append(path)
    wanted = {
        path: min(sizes[path], _GENERATED_TOKENS) if _GENERATED.search(path) else sizes[path]
        for path in shown
    }
    kept: dict[str, list[Snippet]] = {}
    for place, path in enumerate(sorted(shown, key=wanted.__getitem__)):
        kept[path] = _first_of(whole[path], min(wanted[path], tokens // (len(shown) - place)))
        tokens -= sum(snippet.tokens + 1 for snippet in kept[path])
    cut = [path for path in whole if kept.get(path) != whole[path]]
    return [snippet for path in shown for snippet in kept[path]], cut


def _first_of(snippets: Sequence[Snippet], tokens: int) -> list[Snippet]:
    """As many as fit. If that is not all, the last says so."""
    if sum(snippet.tokens + 1 for snippet in snippets) <= tokens:
        return list(snippets)
    kept: list[Snippet] = []
    for snippet in snippets:
        last = replace(snippet, cut="the rest of this file's changes")
        # A further place is begun only if its frame and a few lines would fit.
        if last.tokens + _LEAST_TOKENS_A_FILE > tokens:
            return [*kept, *filter(None, [_fitted(last, tokens - 1)])]
        kept.append(snippet)
        tokens -= snippet.tokens + 1
    return kept


def _fitted(snippet: Snippet, tokens: int) -> Snippet | None:
    """With the first lines of its text, or None if not even its frame fits."""
    room = tokens
    while snippet.tokens > tokens:
        if not snippet.text:
            return None
        room -= max(min(snippet.tokens - tokens, 30), 1)
        text = head(snippet.text, room)
        snippet = replace(snippet, text=text.rpartition("\n")[0], cut=snippet.cut or "the rest")
    return snippet
