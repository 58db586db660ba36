"""Listening on a port, and serving a page there from a thread of its own."""

import errno
import os
import socket
import threading

import uvicorn
from starlette.types import ASGIApp

from chatcore.errors import ChatcoreError

PORTS_TRIED = 100
MAX_FRAME_BYTES = 32 * 2**20

_TAKEN = (errno.EADDRINUSE, errno.EACCES)


def listen(host: str, port: int) -> socket.socket:
    """A listening socket on the first free port from `port` on. Port 0 is any."""
    last = min(port + PORTS_TRIED, 2**16) - 1
    for candidate in range(port, last + 1):
        listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        if os.name != "nt":
            # A restart gets its port back at once. On Windows this would take over a busy one.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((host, candidate))
            listener.listen(512)
            return listener
        except OSError as error:
            listener.close()
            if error.errno not in _TAKEN:
                raise ChatcoreError(f"Cannot listen on {host}:{candidate}: {error}") from error
    raise ChatcoreError(f"Ports {port} to {last} are busy or reserved. Give another with --port.")


class Server:
    """Starts when it is made. A larger frame than `max_frame_bytes` closes its socket."""

    def __init__(
        self, app: ASGIApp, listener: socket.socket, max_frame_bytes: int = MAX_FRAME_BYTES
    ) -> None:
        config = uvicorn.Config(
            app,
            lifespan="off",
            # Left to choose, uvicorn takes httptools, which sets no limit on a request's head.
            http="h11",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws_max_size=max_frame_bytes,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([listener],), name="chatcore-page", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        """Close every connection, and wait for that."""
        self._server.should_exit = True
        self._thread.join()
