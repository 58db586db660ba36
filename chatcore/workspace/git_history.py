"""Refs, commits and who last changed a line."""

import re
from datetime import date, timedelta
from pathlib import Path

from msgspec import Struct

from chatcore.errors import FileError
from chatcore.workspace.files import Workspace
from chatcore.workspace.git_command import git_output, submodules, without_filters
from chatcore.workspace.secrets import Masked, mask

ON_DISK = "on disk"
STAGED = "staged"

_MAIN_BRANCHES = ("main", "master", "develop", "trunk")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DAYS_AGO = {"today": 0, "yesterday": 1}
_MOMENT = re.compile(
    rf"now|{_DAY.pattern}[t ][\d:.+z -]+"
    r"|(?:last|\d+)[ .](?:second|minute|hour|day|week|month|year)s?(?:[ .]ago)?"
)
_BLAMED = re.compile(r"(?m)^([0-9a-f]{40,}) \d+ (\d+) (\d+)$")


class Commit(Struct, frozen=True):
    id: str
    date: str
    author: str
    message: str

    @property
    def headline(self) -> str:
        subject = self.message.partition("\n")[0]
        return f"{self.id} {self.date} {self.author}: {subject}"

    def described(self, most_characters: int | None = None) -> Masked:
        """The headline and the body. It is masked before it is cut, which could split a key."""
        whole = mask(self.headline + "\n" + self.message.partition("\n")[2], f"commit {self.id}")
        headline, _, body = whole.text.rstrip().partition("\n")
        if most_characters is not None and len(body) > most_characters:
            body = f"{body[:most_characters]}… (cut; git_show has it all)"
        lines = [headline, *(f"  {line}" for line in body.splitlines() if line)]
        return Masked("\n".join(lines), whole.held_back)


class Comparison(Struct, frozen=True):
    """Two states of the repo."""

    label: str
    old: str
    """A commit's id, or "" for the time before the first."""
    new: str = ON_DISK
    """A commit's id, ON_DISK or STAGED."""


def need_git(workspace: Workspace) -> None:
    if not workspace.in_git:
        raise FileError(f"{workspace.name} is not a git repository, so it has no changes or log.")


def find_commit(root: Path, ref: str) -> str:
    """The commit's full id, or "". Only such ids are handed on to git, never a ref as typed."""
    if not ref or not ref.isprintable() or ref.startswith(("-", "^")):
        return ""
    words = ("rev-parse", "-q", "--verify", "--end-of-options")
    for name in (ref, f"origin/{ref}"):
        try:
            printed = git_output(root, *words, f"{name}^{{commit}}").decode().strip()
        except FileError:
            # Git also fails for `@{u}` with no upstream. This tells a broken repo from that.
            git_output(root, "rev-parse", "--git-dir")
            return ""
        if printed.isalnum():
            return printed
    return ""


def commit_of(workspace: Workspace, ref: str) -> str:
    need_git(workspace)
    if found := find_commit(workspace.root, ref):
        return found
    known = ", ".join(branches(workspace)[:8]) or "none yet"
    raise FileError(f'There is no branch, tag or commit "{ref}". Newest branches: {known}.')


def branches(workspace: Workspace) -> list[str]:
    """Local and remote ones, the most recently changed first."""
    form = ("--sort=-committerdate", "--format=%(refname:lstrip=2)")
    names = git_output(workspace.root, "for-each-ref", *form, "refs/heads", "refs/remotes")
    return names.decode(errors="replace").split()


def base_branch(workspace: Workspace, tip: str = "HEAD") -> str:
    """The main branch that `tip` left most recently, or ""."""
    own = workspace.branch() if tip == "HEAD" else tip
    usual = [*_MAIN_BRANCHES, *(f"origin/{name}" for name in (*_MAIN_BRANCHES, "HEAD"))]
    known, end = set(branches(workspace)), commit_of(workspace, tip)

    def ahead(name: str) -> int:
        start = commit_of(workspace, name)
        return int(git_output(workspace.root, "rev-list", "--count", f"{start}..{end}"))

    return min((name for name in usual if name in known and name != own), key=ahead, default="")


def uncommitted(workspace: Workspace) -> Comparison:
    need_git(workspace)
    return Comparison("uncommitted changes", find_commit(workspace.root, "HEAD"))


def one_commit(workspace: Workspace, ref: str) -> Comparison:
    """A merge is compared with its first parent."""
    commit = commit_of(workspace, ref)
    return Comparison(f"commit {commit[:8]}", find_commit(workspace.root, f"{commit}^"), commit)


def since(workspace: Workspace, ref: str) -> Comparison:
    """What is on disk against the point where this branch left `ref`; or A..B, or A...B."""
    first, *rest = re.split(r"(\.\.\.?)", ref, maxsplit=1)
    dots, second = rest or ("", "")
    old, new = commit_of(workspace, first or "HEAD"), commit_of(workspace, second or "HEAD")
    if dots != "..":
        old = git_output(workspace.root, "merge-base", old, new).decode().strip()
        if not old:
            raise FileError(f"{first} and {second or 'HEAD'} have no commit in common.")
    if dots:
        return Comparison(f"changes in {ref}", old, new)
    return Comparison(f"changes since {ref}", old)


def commits_in(workspace: Workspace, comparison: Comparison, limit: int) -> list[Commit]:
    root, old, new = workspace.root, comparison.old, comparison.new
    new = find_commit(root, "HEAD") if new in (ON_DISK, STAGED) else new
    return _commits(root, f"-n{limit}", f"{old}..{new}" if old else new) if new != old else []


def message_of(workspace: Workspace, commit: str) -> Commit:
    return _commits(workspace.root, "-n1", commit)[0]


def log(
    workspace: Workspace,
    path: str = "",
    *,
    ref: str = "",
    after: str = "",
    before: str = "",
    skip: int = 0,
    limit: int = 20,
) -> list[Commit]:
    """Newest first. `path` is a resolved one, and a file is followed through its renames."""
    need_git(workspace)
    root, inner = _repo_holding(workspace.root, path)
    if ".." in ref:
        span = since(workspace, ref)
        revisions = f"{span.old}..{span.new}"
    else:
        revisions = commit_of(workspace, ref) if ref else find_commit(root, "HEAD")
    if not revisions:
        return []
    # With --follow, git's own --skip miscounts.
    options = [f"-n{skip + limit}"]
    options += [f"--since={_moment(after, '00:00')}"] if after else []
    options += [f"--until={_moment(before, '23:59:59')}"] if before else []
    if inner and (root / inner).is_file():
        options.append("--follow")
    return _commits(root, *options, revisions, paths=[inner] if inner else [])[skip:]


def _moment(words: str, hour: str) -> str:
    """Git gives a bare day the present time of day, and takes what it cannot read for now."""
    if (days := _DAYS_AGO.get(words.lower())) is not None:
        words = str(date.today() - timedelta(days))
    if _DAY.fullmatch(words):
        return f"{words} {hour}"
    if not _MOMENT.fullmatch(words.lower()):
        raise FileError(f'Write a time like 2025-01-31 or "2 weeks ago", not "{words}".')
    return words


def blame(
    workspace: Workspace, path: str, start: int, end: int
) -> list[tuple[int, int, Commit | None]]:
    """Runs of lines in order, each with the commit that last changed it, or None if none has."""
    need_git(workspace)
    root, inner = _repo_holding(workspace.root, path)
    words = ("--incremental", "--no-textconv", f"-L{start},{end}", "--", inner)
    variables = without_filters(root)
    try:
        output = git_output(root, "blame", *words, **variables)
    except FileError:
        # Many set blame.ignoreRevsFile for all repos, and git fails in those that lack the file.
        output = git_output(root, "blame", "--no-ignore-revs-file", *words, **variables)
    printed = output.decode(errors="replace")
    runs = sorted((int(line), int(count), id) for id, line, count in _BLAMED.findall(printed))
    ids = list(dict.fromkeys(id for *_, id in runs if id.strip("0")))
    commits = dict(zip(ids, _commits(root, "--no-walk=unsorted", *ids), strict=True)) if ids else {}
    return [(line, line + count - 1, commits.get(id)) for line, count, id in runs]


def _repo_holding(root: Path, path: str) -> tuple[Path, str]:
    for folder in submodules(root):
        if path.startswith(folder + "/"):
            return _repo_holding(root / folder, path[len(folder) + 1 :])
    return root, path


def _commits(root: Path, *words: str, paths: list[str] | None = None) -> list[Commit]:
    form = ("-z", "--format=%h%n%ad%n%an%n%B", "--date=short", "--encoding=UTF-8", "--no-color")
    printed = git_output(root, "log", *form, *words, "--", *paths or ()).decode(errors="replace")
    return [Commit(*record.split("\n", 3)) for record in printed.split("\0") if record]
