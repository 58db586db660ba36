"""The repo's text files, and when each last changed."""

import codecs
import os
import stat
import time
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from msgspec import Struct

from chatcore.workspace.ignore import unignored
from chatcore.workspace.ignore_files import Rules, ignoring, rules_in
from chatcore.workspace.paths import refusal
from chatcore.workspace.stamps import Stamp, stamp_of

MAX_FILES = 100_000

_SAMPLE_BYTES = 4096
# These endings settle it, so that a first listing need not open every file.
_TEXT = """py pyi js jsx mjs cjs tsx go rs java kt c h cc cpp hpp cs rb php swift scala sh sql
    md rst txt html css scss vue svelte json yaml yml toml ini cfg xml svg po ipynb"""
_BINARY = """png jpg jpeg gif webp ico bmp pdf zip gz bz2 xz zst tar 7z jar whl class pyc o a so
    dll dylib exe wasm woff woff2 ttf otf eot mp3 mp4 mov wav ogg webm sqlite sqlite3 mo
    tif tiff avif"""
ATTACHABLE = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".pdf")
_IS_TEXT = dict.fromkeys(_TEXT.split(), True) | dict.fromkeys(_BINARY.split(), False)
_refusal = lru_cache(MAX_FILES)(refusal)


class Listing(Struct, frozen=True):
    stamps: dict[str, Stamp]
    """By path, in order."""
    taken_ns: int
    is_capped: bool
    attachable: tuple[str, ...] = ()
    """Pictures and PDFs, which can be named but are not searched."""


def is_attachable(path: str) -> bool:
    return path.lower().endswith(ATTACHABLE)


def list_files(
    root: Path, in_git: bool, limit: int = MAX_FILES, among: Sequence[str] = ()
) -> Listing:
    taken_ns = time.time_ns()
    paths = unignored(root, in_git, limit, among)
    is_capped = len(paths) > limit
    if is_capped:
        paths = sorted(paths, key=lambda path: path.count("/"))[:limit]
    base = os.path.join(root, "")

    @cache
    def is_open(folder: str) -> bool:
        outer, _, name = folder.rpartition("/")
        is_refused = "." not in folder and _refusal(f"{name}/_")
        # Git still lists the files of a folder that a link has replaced.
        return not folder or (is_open(outer) and not (is_refused or os.path.islink(base + folder)))

    @cache
    def rules_for(folder: str) -> Rules:
        if not folder:
            return rules_in(base, "")
        return rules_for(folder.rpartition("/")[0]) + rules_in(base, folder + "/")

    stamps, attachable = {}, []
    for path in sorted(paths):
        folder, _, name = path.rpartition("/")
        # Names repeat, and a rule looks at more than one only in a folder such as .config/gh.
        is_text = _by_name(path if "." in folder else name)
        is_document = is_text is False and is_attachable(name) and not _refusal(path)
        if (is_text is False and not is_document) or not is_open(folder):
            continue
        if (rules := rules_for(folder)) and ignoring(rules, path):
            continue
        try:
            status = os.lstat(base + path)
        except OSError:
            continue
        stamp = stamp_of(status)
        if not stat.S_ISREG(status.st_mode):
            continue
        if is_document:
            attachable.append(path)
        elif is_text or _holds_text(base + path, stamp):
            stamps[path] = stamp
    return Listing(stamps, taken_ns, is_capped, tuple(attachable))


@lru_cache(MAX_FILES)
def _by_name(path: str) -> bool | None:
    """Whether to offer the file, or None if only its content can tell."""
    is_text = _IS_TEXT.get(path.rpartition(".")[2].lower()) if "." in path else None
    return False if is_text is False or refusal(path) else is_text


@lru_cache(MAX_FILES)
def _holds_text(location: str, stamp: Stamp) -> bool:
    try:
        with open(location, "rb") as file:
            # Files that the kernel makes up claim to be empty, and a read may wait forever.
            sample = file.read(min(stamp[0], _SAMPLE_BYTES))
    except OSError:
        return False
    return b"\0" not in sample or sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
