"""Deciding which file of the repo an edit means."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

from chatcore.edits.edit import Edit
from chatcore.edits.names import like_a_file
from chatcore.edits.proposal import EditError
from chatcore.errors import FileError
from chatcore.workspace.files import Workspace

_NAMES_SHOWN = 5


class NoSuchFile(EditError):
    pass


class Targets:
    def __init__(
        self, workspace: Workspace, seen: Collection[str], known: Callable[[str], bool]
    ) -> None:
        """`known` tells whether a path is a file on disk, or made by an earlier edit."""
        self._workspace = workspace
        self._seen = seen
        self._known = known
        self._resolved: dict[str, str] = {}

    def existing(self, edit: Edit, fits: Callable[[str], bool]) -> str:
        """The file to change. Where the name leaves a choice, the one that the edit `fits`."""
        paths = self._called(edit.path) if edit.path else self._hinted(edit.hints) or self.seen()
        fitting = paths if len(paths) == 1 and edit.path else [*filter(fits, paths)]
        if len(fitting) == 1:
            return fitting[0]
        if edit.path and not paths:
            raise NoSuchFile("There is no such file. To create one, leave SEARCH empty.")
        if fitting or edit.path:
            raise EditError(f"It could mean {_listed(fitting or paths)}. Give the full path.")
        if hinted := self._hinted(edit.hints):
            return hinted[0]
        raise NoSuchFile("It names no file. Put the path on the line before the block.")

    def candidates(self, edit: Edit) -> list[str]:
        """The files that a listing may be from."""
        if not edit.path:
            return self._hinted(edit.hints) or self.seen()
        # A small model puts made-up folders, such as path/to/, before a path that it saw.
        invented = not self._known(edit.path.partition("/")[0])
        endings = [path for path in self._seen if invented and edit.path.endswith(f"/{path}")]
        return self._called(edit.path) or self._usable(sorted(endings, key=len)[-1:])

    def new_name(self, edit: Edit) -> str:
        """The only file that the words before a listing mention, if there is no such file."""
        names = [name for name in self._new_names(edit.hints) if _has_known_ending(name)]
        return names[0] if len(names) == 1 and not self._hinted(edit.hints) else ""

    def seen(self) -> list[str]:
        return self._usable(self._seen)

    def to_create(self, edit: Edit) -> str:
        names = [edit.path] if edit.path else self._new_names(edit.hints)
        if len(names) > 1:
            names = [name for name in names if not self._hinted([name])]
        if len(names) != 1:
            raise EditError("It names no file. Put the path on the line before the block.")
        path = self.resolve(names[0])
        if "/" in names[0] or self._known(path):
            return path
        if namesakes := _ending_in(path, self._all_files):
            raise EditError(
                f"A bare name could mean {_listed(namesakes)}. Give the full path, or write "
                f"./{path} for a new file at the root."
            )
        return path

    def _new_names(self, hints: Iterable[str]) -> list[str]:
        """Words may be part of a path if the repo has a folder of that name."""
        names = [*filter(like_a_file, dict.fromkeys(hints))]
        spaced = [name for name in names if " " in name.rpartition("/")[0]]
        in_folder = [name for name in spaced if self._known(name.rpartition("/")[0])]
        words = [*filter(_could_be_new, names)]
        # The whole line is among the hints, and some scripts have no spaces.
        return in_folder[:1] or (words[1:] if words[1:] and words[1] in words[0] else words)

    def resolve(self, name: str) -> str:
        if name not in self._resolved:
            # To the workspace, "./" is the folder that the user started in.
            rooted = str(self._workspace.root / name) if name.startswith("./") else name
            path = self._workspace.resolve(rooted, named_by_owner=True)
            # The model is shown an ignored file only if the owner named it.
            self._resolved[name] = path if path in self._seen else self._workspace.resolve(rooted)
        return self._resolved[name]

    def is_link(self, name: str) -> bool:
        root = self._workspace.root
        return (root / name).is_symlink() or (root / self._workspace.start / name).is_symlink()

    def _called(self, name: str) -> list[str]:
        """The files that a stated name may mean."""
        path = self.resolve(name)
        seen = [] if name.startswith("./") else self._usable(_ending_in(path, self._seen))
        if self._known(path):
            return [path] if path in self._seen or "/" in name else [path, *seen]
        prefix, _, rest = path.partition("/")
        if prefix in ("a", "b", self._workspace.name) and rest and self._known(rest):
            return [self.resolve(rest)]
        return seen or self._usable(_ending_in(path, self._all_files))

    def _hinted(self, hints: Iterable[str]) -> list[str]:
        paths: list[str] = []
        for hint in hints:
            with suppress(FileError):
                known = self._known(self._workspace.resolve(hint, named_by_owner=True))
                paths += self._called(hint) if known or _could_be_new(hint) else []
        return list(dict.fromkeys(paths))

    def _usable(self, paths: Iterable[str]) -> list[str]:
        usable = []
        for path in paths:
            with suppress(FileError):
                usable.append(self.resolve(f"./{path}"))
        return [*filter(self._known, dict.fromkeys(usable))]

    @cached_property
    def _all_files(self) -> list[str]:
        return self._workspace.files()


def renamed(source: str, edit: Edit) -> str:
    """A bare new name stays in the file's folder if the old name was given bare too."""
    bare = "/" not in edit.path and "/" not in edit.new_path
    return f"./{PurePosixPath(source).parent / edit.new_path}" if bare else edit.new_path


def _could_be_new(hint: str) -> bool:
    return " " not in hint and like_a_file(hint)


def _has_known_ending(name: str) -> bool:
    """Unlike `json.loads` or `and/or`."""
    from pygments.lexers import find_lexer_class_for_filename

    return find_lexer_class_for_filename(name) is not None


def _ending_in(name: str, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path.endswith(f"/{name}")]


def _listed(paths: list[str]) -> str:
    return " or ".join(paths[:_NAMES_SHOWN]) + (" or others" if len(paths) > _NAMES_SHOWN else "")
