"""Reading conversation files, ours and other tools'. The content decides the format."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path, PurePosixPath

import msgspec

from chatcore.errors import FileError
from chatcore.history.importers import IMPORTERS, aider, importer_for, plain
from chatcore.history.importers.fields import as_list, as_record, first
from chatcore.history.importers.records import (
    explain,
    looks_like_json,
    records,
    without_lone_surrogates,
)
from chatcore.history.messages import Conversation
from chatcore.text import decode

MAX_FILE_BYTES = 512 * 2**20
"""The size of a file, or of the conversations in a zip once unpacked."""

_SAMPLE = 20
"""How many values at the start of a file may be other than a message or a conversation."""

_EXPORT_MEMBER = re.compile(r"conversations([-_ ]?\d+)?\.jsonl?", re.IGNORECASE)


def read_conversations(path: str | Path, *, max_bytes: int = MAX_FILE_BYTES) -> list[Conversation]:
    """Every conversation of a file, in its order. Some may have no messages."""
    path = Path(os.path.expanduser(path))
    try:
        conversations = _read(path, max_bytes)
        if not conversations:
            raise FileError("it holds no conversations.")
        return conversations
    except FileError as error:
        cause = str(error)
    except FileNotFoundError:
        cause = f"no such file in {path.absolute().parent} (not found)."
    except OSError as error:
        cause = f"{error.strerror or error}."
    except MemoryError:
        cause = "there is not enough memory for it."
    raise FileError(f"Cannot open {path.name or path}: {cause}")


def _read(path: Path, max_bytes: int) -> list[Conversation]:
    if "\0" in str(path):
        raise FileError("a file name cannot hold a NUL character.")
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or pipe"
        raise FileError(f"it is {kind}. Choose a conversation file.")
    with path.open("rb") as file:
        is_zip = file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    if is_zip:
        return _from_zip(path, max_bytes)
    _check_size(status.st_size, max_bytes, "it is too large")
    return _from_bytes(path.read_bytes())


def _check_size(size: int, limit: int, complaint: str) -> None:
    if size > limit:
        sizes = f"{size / 2**20:,.1f} MB; the limit is {limit / 2**20:.4g} MB"
        raise FileError(f"{complaint} ({sizes}). Split it, or export fewer conversations.")


def _from_zip(path: Path, max_bytes: int) -> list[Conversation]:
    conversations = []
    for name, data in _unpacked(path, max_bytes):
        try:
            conversations += _from_bytes(data)
        except FileError as error:
            raise FileError(f"{name}: {error}") from None
    return conversations


def _unpacked(path: Path, max_bytes: int) -> Iterator[tuple[str, bytes]]:
    """The conversations of an export, without its pictures and recordings."""
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(path) as archive:
            members = [archive.getinfo(name) for name in _wanted(archive.namelist())]
            _check_size(sum(m.file_size for m in members), max_bytes, "it is too large unpacked")
            for member in members:
                # Python unpacks the other methods without a bound, whatever size is declared.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise FileError("the zip uses a rare compression method. Unpack it first.")
                if member.flag_bits & 1:
                    raise FileError("the zip has a password. Unpack it first.")
                with archive.open(member) as file:
                    yield member.filename, file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise FileError(f"the zip is damaged ({error}). Download it again.") from None


def _wanted(names: list[str]) -> list[str]:
    # macOS adds a "._" twin of every file.
    paths = {n: p for n in names if not (p := PurePosixPath(n)).name.startswith("._")}
    wanted = [name for name, path in paths.items() if _EXPORT_MEMBER.fullmatch(path.name)] or [
        name for name, path in paths.items() if path.suffix.lower() in (".json", ".jsonl", ".md")
    ]
    if not wanted:
        raise FileError("the zip holds no conversations.json. Unpack it and choose a file inside.")
    return sorted(wanted)


def _from_bytes(data: bytes) -> list[Conversation]:
    # Clean JSON is parsed in place, since as text a large export takes up to four times its size.
    if looks_like_json(data):
        try:
            return _from_values(records(data))
        except (msgspec.DecodeError, UnicodeDecodeError):
            pass
    decoded = decode(data)
    if decoded is None:
        raise _foreign("it is binary, not")
    if not decoded.encoding.startswith("utf"):
        _refuse_damaged_utf8(data)
    return _from_text(decoded.text)


def _refuse_damaged_utf8(data: bytes) -> None:
    """Read by a code page because of one stray byte, every accent in the file would be wrong."""
    text = data.decode(errors="replace")
    stray = text.count("\ufffd")
    if 0 < stray <= len(text) - len(text.encode("ascii", "ignore")) - stray:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise FileError(f"it is UTF-8, but line {line:,} holds bytes that are not. Retype them.")


def _from_text(text: str) -> list[Conversation]:
    if not text or text.isspace():
        raise FileError("it is empty.")
    if not re.match(r"\s*[\[{]", text):
        if aider.matches(text):
            return list(aider.read(text))
        raise _foreign("it is not JSON (line 1 should start with [ or {), nor")
    data = without_lone_surrogates(text.encode(errors="replace"))
    try:
        return _from_values(records(data))
    except msgspec.DecodeError as error:
        raise FileError(explain(error, data)) from None


def _from_values(values: Iterable[object]) -> list[Conversation]:
    rest = (value for value in values if value not in (None, {}))
    sample = list(islice(rest, _SAMPLE))
    everything = chain(sample, rest)
    if any(plain.is_message(value) and not importer_for(value) for value in sample):
        return [plain.read({"messages": list(everything)})]
    if len(sample) == 1 and not importer_for(sample[0]):
        wrapped = as_list(first(as_record(sample[0]), "conversations", "chats", "history", "data"))
        if wrapped:
            return _from_values(wrapped)
    return [_conversation(value, number) for number, value in enumerate(everything, 1)]


def _conversation(value: object, number: int) -> Conversation:
    record = {"messages": value} if isinstance(value, list) else as_record(value)
    importer = importer_for(record)
    if importer is None:
        raise _foreign("it is JSON, but not" if number == 1 else f"its entry {number} is not")
    return importer.read(record)


def _foreign(subject: str) -> FileError:
    names = ", ".join([*(importer.NAME for importer in IMPORTERS), aider.NAME])
    return FileError(f"{subject} a conversation in a known format ({names}).")
