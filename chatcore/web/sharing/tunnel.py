"""Gradio's tunnel, for the guests' port alone.

Gradio's `setup_tunnel` writes a certificate into the working folder, which is the user's repo,
so this drives the `Tunnel` class under it.
"""

import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path
from subprocess import Popen
from typing import Any
from urllib.parse import urlsplit

import httpx

from chatcore.chat.sharing import NoPublicAddress
from chatcore.children import start_child
from chatcore.disk import write_atomically
from chatcore.folders import user_folder
from chatcore.web.gradio_import import import_gradio

START_SECONDS = 30

_LOOKUP_SECONDS = 10
_POLL_SECONDS = 0.2


class Tunnel:
    """Starts when it is made, or raises NoPublicAddress. Its `name` is a secret."""

    def __init__(self, port: int, name: str, seconds: float = START_SECONDS) -> None:
        import_gradio()
        from gradio import networking, tunneling

        self._gradio: Any = None
        self._watchdog: Popen[bytes] | None = None
        try:
            host, relay_port, certificate = _relay(
                networking.GRADIO_SHARE_SERVER_ADDRESS, networking.GRADIO_API_SERVER
            )
            _download_client()
            self._gradio = tunneling.Tunnel(host, relay_port, "127.0.0.1", port, name, certificate)
            self.url = f"https://{urlsplit(self._connect(seconds).strip()).netloc}"
            # Left running, frpc would lead the public to whatever takes the port next.
            self._watchdog = start_child("chatcore.reaper", str(self._gradio.proc.pid))
        except (OSError, ValueError) as error:
            self.stop()
            raise NoPublicAddress(f"Gradio's tunnel did not start: {error}") from error

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def stop(self) -> None:
        if watchdog := self._watchdog:
            self._watchdog = None
            with watchdog:
                watchdog.kill()
        if process := self._process:
            # Gradio's own `kill` prints, and does not wait.
            self._gradio.proc = None
            process.kill()
            process.wait()

    @property
    def _process(self) -> Popen[bytes] | None:
        return self._gradio and self._gradio.proc  # type: ignore[no-any-return]

    def _connect(self, seconds: float) -> str:
        """Gradio waits for ever on a silent client, and spins on one that has died."""
        address: Future[str] = Future()

        def start() -> None:
            try:
                address.set_result(self._gradio.start_tunnel())
            except Exception as error:
                address.set_exception(error)

        threading.Thread(target=start, name="chatcore-tunnel", daemon=True).start()
        deadline, status = time.monotonic() + seconds, None
        while not wait([address], _POLL_SECONDS).done:
            if status is not None:
                raise OSError(f"its client, frpc, ended with status {status}.")
            if time.monotonic() > deadline:
                raise OSError(f"its server did not answer within {seconds:g} s.")
            status = self._process and self._process.poll()
        return address.result()


def _relay(own: str | None, directory: str) -> tuple[str, int, str | None]:
    """The host and port of the server to connect to, and the file of its certificate."""
    if own:
        host, _, port = own.rpartition(":")
        return host, int(port), None
    try:
        entry = httpx.get(directory, timeout=_LOOKUP_SECONDS).raise_for_status().json()[0]
        host, relay_port, authority = entry["host"], int(entry["port"]), entry["root_ca"].encode()
    except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = str(error).partition("\n")[0]
        raise OSError(f"{urlsplit(directory).hostname} named no server ({cause}).") from error
    certificate = user_folder("cache") / "tunnel-certificate.pem"
    write_atomically(certificate, authority)
    return host, relay_port, str(certificate)


def _download_client() -> None:
    from gradio import tunneling
    from gradio.exceptions import ChecksumMismatchError

    try:
        tunneling.Tunnel.download_binary()  # type: ignore[no-untyped-call]
    except ChecksumMismatchError as error:
        # Gradio leaves the file, and would run it unchecked the next time.
        Path(tunneling.BINARY_PATH).unlink()
        raise OSError("its client, frpc, arrived with the wrong checksum.") from error
    except httpx.HTTPError as error:
        cause = str(error).partition("\n")[0]
        raise OSError(f"its client, frpc, could not be downloaded ({cause}).") from error
