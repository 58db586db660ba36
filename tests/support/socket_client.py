"""The page's socket without a browser."""

import json
from urllib.parse import urljoin


class Refused(Exception):
    """An action answered with an error."""


class Client:
    """Opens `link` for its cookie, then the socket. `frames` holds all that has been read."""

    def __init__(self, link, query="", cookie="", patience=60, **options):
        import httpx
        from websockets.sync.client import connect

        answer = httpx.get(link, headers={"cookie": cookie} if cookie else {}, timeout=60)
        self.cookie = cookie = answer.headers.get("set-cookie", "").partition(";")[0]
        folder = urljoin(link, answer.headers.get("location", ""))
        address = folder.partition("?")[0].replace("http", "ws", 1)
        self._connecting = connect(
            f"{address}socket?{query}",
            additional_headers={"cookie": cookie},
            proxy=None,
            max_size=None,
            open_timeout=60,
            **options,
        )
        self.socket = self._connecting.__enter__()
        self.frames = []
        self._calls = 0
        self._patience = patience

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._connecting.__exit__(*error)

    def next(self, type):
        while True:
            self.frames.append(json.loads(self.socket.recv(self._patience)))
            if self.frames[-1]["type"] == type:
                return self.frames[-1]

    def start(self, action, **values):
        self._calls += 1
        self.socket.send(json.dumps({"call": self._calls, "action": action, "values": values}))

    def call(self, action, **values):
        self.start(action, **values)
        while (frame := self.next("result"))["call"] != self._calls:
            pass
        if "error" in frame:
            raise Refused(frame["error"])
        return frame["result"]
