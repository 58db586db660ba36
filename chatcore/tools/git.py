"""The tools that look into git's history."""

from collections.abc import Sequence
from functools import partial

from chatcore.errors import FileError
from chatcore.tools.calls import Call, Pending, fitting, reading_action, tool
from chatcore.tools.registry import Action, Result
from chatcore.workspace import git_history as history
from chatcore.workspace.files import Workspace
from chatcore.workspace.git import FileDiff, diffs, file_at
from chatcore.workspace.notebooks import is_notebook
from chatcore.workspace.secrets import Masked, mask
from chatcore.workspace.snippets import numbered

_COMMITS_A_PAGE = 20
_BODY_CHARACTERS = 500
_DIFF_PAGE_TOKENS = 16_000
_BLAMED_LINES = 300
_FILES_LISTED = 100

_LOG = tool(
    "git_log",
    "Commits with dates and bodies, newest first. ref: a branch or A..B. "
    'since, until: such as 2025-01-31 or "2 weeks ago".',
    path=str,
    ref=str,
    since=str,
    until=str,
    skip=int,
)
_DIFF = tool(
    "git_diff",
    "Uncommitted changes. With ref, all changes since this branch left it, or a range A..B.",
    path=str,
    ref=str,
    skip=int,
)
_SHOW = tool(
    "git_show",
    "A commit's message and diff. REF:PATH gives a file as it was.",
    "ref",
    ref=str,
    path=str,
    skip=int,
)
_BLAME = tool(
    "git_blame", "The commit that last changed each line.", "path", path=str, start=int, end=int
)


def git_actions(workspace: Workspace, pending: Pending = dict) -> list[Action]:
    """There are none outside git, where they would only cost tokens."""
    if not workspace.in_git:
        return []
    return [
        reading_action(_LOG, partial(_log, workspace)),
        reading_action(_DIFF, partial(_diff, workspace, pending)),
        reading_action(_SHOW, partial(_show, workspace)),
        reading_action(_BLAME, partial(_blame, workspace)),
    ]


def _check_known(workspace: Workspace, path: str) -> None:
    if path and not (workspace.root / path).exists() and not history.log(workspace, path, limit=1):
        raise FileError(f"There is no file or folder {path}, now or in this branch's history.")


def _log(workspace: Workspace, call: Call) -> Result:
    path, ref, skip = call.scope(workspace), call.text("ref").strip(), call.number("skip") or 0
    commits = history.log(
        workspace,
        path,
        ref=ref,
        after=call.text("since").strip(),
        before=call.text("until").strip(),
        skip=skip,
        limit=_COMMITS_A_PAGE + 1,
    )
    if not commits:
        _check_known(workspace, path)
    entries = [commit.described(_BODY_CHARACTERS) for commit in commits[:_COMMITS_A_PAGE]]
    rows = fitting([entry.text for entry in entries], call.tokens)
    held_back = tuple(note for entry in entries[: len(rows)] for note in entry.held_back)
    if len(rows) < len(commits):
        rows.append(f"… cut: there are older commits. Read on with skip={skip + len(rows)}.")
    return Result(f"Git log {ref} {path}", "\n".join(rows) or "No commits.", held_back=held_back)


def _diff(workspace: Workspace, pending: Pending, call: Call) -> Result:
    path, ref = call.scope(workspace), call.text("ref").strip()
    comparison = history.since(workspace, ref) if ref else history.uncommitted(workspace)
    files, title = diffs(workspace, comparison, path, pending()), f"Git diff {ref} {path}"
    if files:
        commits = history.commits_in(workspace, comparison, _COMMITS_A_PAGE + 1)
        rows = [commit.headline for commit in commits[:_COMMITS_A_PAGE]]
        rows += ["… git_log has the older commits."] if len(commits) > len(rows) else []
        return _paged_diff(title, mask("\n".join(rows), "git log"), files, call)
    _check_known(workspace, path)
    text = f"No {comparison.label}."
    if ref not in ("", "HEAD") and ".." not in ref:
        text += f' For what {ref} has that this branch lacks, use ref="HEAD...{ref}".'
    elif ".." not in ref and comparison.old and (base := history.base_branch(workspace)):
        text += f' For the commits of this branch, use ref="{base}".'
    return Result(title, text)


def _show(workspace: Workspace, call: Call) -> Result:
    typed = call.text("ref", required=True).strip()
    ref, _, path = typed.partition(":")
    if path:
        path = workspace.resolve(path)
        if not (file := file_at(workspace, history.commit_of(workspace, ref), path)):
            raise FileError(f"There is no file {path} in {ref}.")
        text = call.page(numbered("\n".join(file.lines)).split("\n"), "lines", _DIFF_PAGE_TOKENS)
        return Result(f"Git show {typed}", text or "The file is empty.", held_back=file.held_back)
    comparison, path = history.one_commit(workspace, ref), call.scope(workspace)
    files = diffs(workspace, comparison, path)
    if path and not files:
        raise FileError(f"{ref} does not change {path}.")
    message = history.message_of(workspace, comparison.new).described()
    return _paged_diff(f"Git show {ref} {path}", message, files, call)


def _paged_diff(title: str, preface: Masked, files: Sequence[FileDiff], call: Call) -> Result:
    rows = preface.text.splitlines()
    if len(files) > 1:
        rows.append(f"{len(files):,} files. To see one alone, give its path.")
        rows += [file.summary for file in files[:_FILES_LISTED]]
        rows += ["… and more, below."] if len(files) > _FILES_LISTED else []
    rows += [line for file in files for line in file.text.split("\n")]
    text = call.page(rows, "lines", _DIFF_PAGE_TOKENS)
    held_back = (*preface.held_back, *(note for file in files for note in file.held_back))
    return Result(title, text, held_back=held_back)


def _blame(workspace: Workspace, call: Call) -> Result:
    file = workspace.read(call.text("path", required=True))
    if is_notebook(file.path) or file.path.lower().endswith(".pdf"):
        raise FileError(f"Git does not count {file.path} in these lines. Use git_log.")
    start, end = call.lines(file)
    rows: list[tuple[int, str]] = []
    seen: set[str] = set()
    stop = min(end, start + _BLAMED_LINES - 1)
    for first, last, commit in history.blame(workspace, file.path, start, stop):
        heading = "not committed yet\n"
        if commit:
            heading = f"{commit.id if commit.id in seen else mask(commit.headline).text}\n"
            seen.add(commit.id)
        for number in range(first, last + 1):
            rows.append((number, f"{heading}{number}\t{file.lines[number - 1]}"))
            heading = ""
    kept = fitting([row for _, row in rows], call.tokens)
    reached = rows[len(kept) - 1][0] if kept else end
    if reached < end:
        kept.append(f"… cut: lines {reached + 1}-{end}. Read on with start={reached + 1}.")
    held_back = (n for n in file.held_back if start <= int(n.rpartition(":")[2]) <= reached)
    title = f"Git blame {file.path}:{start}-{reached}"
    return Result(title, "\n".join(kept), held_back=tuple(held_back))
