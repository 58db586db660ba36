"""Running one command in the repo."""

import asyncio
import json
import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from chatcore.children import start_async_child, without_keys
from chatcore.errors import ChatcoreError
from chatcore.history.messages import new_id
from chatcore.text import well_formed
from chatcore.tools.output import Output
from chatcore.workspace.files import Workspace
from chatcore.workspace.ignore import unignored
from chatcore.workspace.listing import MAX_FILES

TIME_LIMIT_SECONDS = 600
MAX_COMMAND_CHARACTERS = 20_000

_SHOW_SECONDS = 0.1
# Input is closed, so a pager or a question would wait for the time limit.
_NO_WAITING = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "false",
}


class Printed(Struct, frozen=True):
    """A command's progress, for the owner's eyes alone: it is not masked."""

    id: str
    command: str
    new: str = ""
    """Since the last event."""
    tail: str = ""
    """The last lines. Both texts hold colours, and no other escape sequence."""
    ending: str = ""
    """On the last event, such as "Exit status 1 after 2.3 s."."""
    failed: bool = False
    changed: tuple[str, ...] = ()
    """On the last event, the files that it created, changed or deleted."""


class Ran(Struct, frozen=True):
    last: Printed
    text: str
    """All that was kept of its output. It is not masked."""
    status: int | None = None


def check_command(command: str) -> None:
    if len(command) > MAX_COMMAND_CHARACTERS:
        raise ChatcoreError(f"A command can have {MAX_COMMAND_CHARACTERS:,} characters at most.")
    # The user must see exactly what they agree to.
    if not command.replace("\n", "").replace("\t", "").isprintable():
        raise ChatcoreError("A command cannot hold control or invisible characters.")


async def run_command(
    workspace: Workspace,
    command: str,
    show: Callable[[Printed], None],
    seconds: float | None = None,
    output: Output | None = None,
) -> Ran:
    """Cancelling it ends the command and all that it started. `output` keeps what had come."""
    id, output, seconds = new_id(), output or Output(), seconds or TIME_LIMIT_SECONDS
    before = await asyncio.to_thread(_stamps, workspace)
    show(Printed(id, command))

    async def keep_showing() -> None:
        while True:
            await asyncio.sleep(_SHOW_SECONDS)
            if new := output.news():
                show(Printed(id, command, new, output.tail()))

    showing, began = asyncio.create_task(keep_showing()), time.monotonic()
    status, ending = None, "Stopped"
    try:
        async with asyncio.timeout(seconds):
            status = await _supervised(workspace, command, output)
        ending = f"Exit status {status}"
    except TimeoutError:
        ending = "Ended by the time limit"
    finally:
        showing.cancel()
        ending += f" after {time.monotonic() - began:.1f} s."
        after = before
        try:
            after = await asyncio.to_thread(_stamps, workspace)
        finally:
            changed = tuple(sorted({path for path, _ in before ^ after}))
            last = Printed(id, command, output.news(), output.tail(), ending, status != 0, changed)
            show(last)
    return Ran(last, output.plain(), status)


async def _supervised(workspace: Workspace, command: str, output: Output) -> int:
    if not workspace.root.is_dir():
        raise ChatcoreError(f"{workspace.root} is gone, so nothing can be run there.")
    environment = without_keys() | _NO_WAITING | {"TERM": "xterm-256color"}
    order = {"command": command, "folder": str(workspace.root), "environment": environment}
    child = await start_async_child("chatcore.tools.supervisor", stderr=subprocess.STDOUT)
    assert child.stdin and child.stdout
    try:
        child.stdin.write(json.dumps(order).encode() + b"\n")
        while data := await child.stdout.read(1 << 16):
            output.add(data)
            # While a flood keeps the buffer full, reading would never let another task run.
            await asyncio.sleep(0)
        return await child.wait()
    finally:
        # Closing alone would go unnoticed while a fork of this process holds the pipe.
        if child.returncode is None:
            child.stdin.write(b"\n")
        child.stdin.close()
        output.add(await child.stdout.read())
        await child.wait()


def _stamps(workspace: Workspace) -> set[tuple[str, tuple[int, int, int]]]:
    """Of every file that is not ignored, binary ones too."""
    stamps = set()
    for path in unignored(workspace.root, workspace.in_git, MAX_FILES):
        with suppress(OSError):
            status = os.lstat(f"{workspace.root}/{path}")
            shown = well_formed(path)
            stamps.add((shown, (status.st_size, status.st_mtime_ns, status.st_mode)))
    return stamps
