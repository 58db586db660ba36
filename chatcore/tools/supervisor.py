"""The parent of a command. It ends the whole process tree, even when Chatcore was killed.

Its input is one line of JSON. Any further input, or the input's end, means stop.
It prints what the command prints, and exits with the command's status.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress

_ROWS_AND_COLUMNS = (50, 120)
_GRACE_SECONDS = 1
_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    # Unbuffered, so that a stop which follows at once is left for the next read.
    orders = open(sys.stdin.fileno(), "rb", buffering=0)  # noqa: SIM115
    parent, order = os.getppid(), json.loads(orders.readline())
    if sys.platform == "linux":
        import ctypes

        # A daemon that leaves the command's session then stays a descendant of this process.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    source, sink = _terminal()
    command = subprocess.Popen(
        order["command"],
        shell=True,
        executable=None if os.name == "nt" else shutil.which("bash"),
        cwd=order["folder"],
        env=order["environment"],
        stdin=subprocess.DEVNULL,
        stdout=sink,
        stderr=sink,
        start_new_session=True,
    )
    os.close(sink)
    over = threading.Event()

    def wait_for_stop() -> None:
        orders.read(1)
        over.set()

    def wait_for_exit() -> None:
        command.wait()
        over.set()

    relay = threading.Thread(target=_relay, args=[source])
    for thread in (relay, *(threading.Thread(target=f) for f in (wait_for_stop, wait_for_exit))):
        thread.start()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    # A fork of Chatcore would hold the input open after Chatcore itself has died.
    while not over.wait(0.5) and os.getppid() == parent:
        pass
    status = command.returncode
    _end_tree(command.pid)
    relay.join(_GRACE_SECONDS)
    # As a shell reports a death by a signal.
    os._exit(1 if status is None else status if status >= 0 else 128 - status)


def _terminal() -> tuple[int, int]:
    """Programs colour their output and flush each line for a terminal.

    FORCE_COLOR would also reach the programs that a test runs, and make those tests fail.
    """
    if sys.platform == "win32":
        return os.pipe()
    import termios
    import tty

    source, sink = os.openpty()
    tty.setraw(sink)
    termios.tcsetwinsize(sink, _ROWS_AND_COLUMNS)
    return source, sink


def _relay(source: int) -> None:
    # Linux reports a terminal's end as an error.
    with suppress(OSError):
        while data := os.read(source, 1 << 16):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


def _end_tree(group: int) -> None:
    import psutil

    for is_last in (False, True, True):
        processes = psutil.Process().children(recursive=True)
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(group, signal.SIGKILL if is_last else signal.SIGTERM)
        for process in processes:
            with suppress(psutil.Error):
                (process.kill if is_last else process.terminate)()
        psutil.wait_procs(processes, timeout=_GRACE_SECONDS)


if __name__ == "__main__":
    main()
