"""The terminal front end: a prompt for people, and plain streams for scripts."""

import errno
import io
import os
import signal
import sys
from typing import NoReturn

from chatcore.chat.session import Session
from chatcore.commands import is_command
from chatcore.errors import FileError
from chatcore.terminal.exchange import Exchange

_NOBODY_READS = {errno.EPIPE: 141, errno.EINVAL: 141, errno.EIO: 129}
"""A closed pipe (EINVAL on Windows) or window, with the status of SIGPIPE or SIGHUP."""
_HEAD_START_SECONDS = 0.6
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def run(session: Session, *, message: str | None, as_json: bool) -> int:
    """Chat until the user or the input ends it. Returns the exit status."""
    for number in _ENDING_SIGNALS:
        # Under nohup, SIGHUP is ignored on purpose.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _leave)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or a program must get every character; a screen shows those that it has.
        encoding = None if os.isatty(1) else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="replace")
    try:
        if os.isatty(0) and os.isatty(1) and not as_json:
            return _interact(session, message)
        from chatcore.terminal.script import Script

        return Script(session, as_json).run(message)
    except OSError as error:
        # Python flushes the streams at exit, and would complain again.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        if error.errno not in _NOBODY_READS:
            raise FileError(f"Stopped: {error}") from error
        os.dup2(nowhere, 2)
        return _NOBODY_READS[error.errno]


def _interact(session: Session, message: str | None) -> int:
    session.core.policy = session.core.policy.asking()
    first: Exchange | str | None = message
    if message and message.strip() and not is_command(message):
        # The model can read the question while the drawing libraries load.
        first = Exchange(session, message)
        first.wait_until_sent(_HEAD_START_SECONDS)
    from chatcore.terminal.interactive import Interactive

    Interactive(session).run(first)
    return 0


def _leave(number: int, frame: object) -> NoReturn:
    """Unwind, so that the running reply is stored. A second signal must not cut that short."""
    for each in _ENDING_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise SystemExit(128 + number)
