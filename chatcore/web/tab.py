"""One browser tab's socket: its calls come in, and results and frames go out in order."""

import asyncio
import inspect
import logging
from collections.abc import Coroutine
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from chatcore.chat.session import Session
from chatcore.errors import ChatcoreError, NotAllowed
from chatcore.web.feed import Feed, encode
from chatcore.web.viewer import Action, Viewer

if TYPE_CHECKING:
    from chatcore.web.page import Page

MAX_UNSENT_FRAMES = 2_000
"""A tab that falls further behind is dropped. It reconnects, and starts from a snapshot."""
MAX_OPEN_CALLS = 32

_TRY_AGAIN, _REFUSED = 1013, 1008
_REASON_BYTES = 123


class _Call(msgspec.Struct):
    call: int
    action: str
    values: dict[str, Any] = {}


@cache
def _values_of(action: Action) -> type[msgspec.Struct]:
    """The type that holds an action's keyword values."""
    _, *parameters = inspect.signature(action, eval_str=True).parameters.values()
    fields: list[Any] = [
        (p.name, p.annotation) if p.default is p.empty else (p.name, p.annotation, p.default)
        for p in parameters
    ]
    return msgspec.defstruct("Values", fields, kw_only=True, forbid_unknown_fields=True)


class Tab:
    """`push` and `close` may be called from any thread, and the rest on the page's loop."""

    feed: Feed

    def __init__(self, page: "Page", viewer: Viewer, socket: WebSocket) -> None:
        self.page = page
        self.core = page.core
        self.viewer = viewer
        self.actor = viewer.actor
        self.kept: dict[str, Any] = {}
        """What an action leaves for a later one, such as an upload. It goes with the tab."""
        self._socket = socket
        self._loop = asyncio.get_running_loop()
        self._outbox: asyncio.Queue[str] = asyncio.Queue()
        self._ending: asyncio.Future[tuple[int, str]] = self._loop.create_future()
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def session(self) -> Session:
        return self.feed.session

    def send(self, frame: str) -> None:
        if self._outbox.qsize() >= MAX_UNSENT_FRAMES:
            self._end(_TRY_AGAIN)
        elif not self._ending.done():
            self._outbox.put_nowait(frame)

    def push(self, type: str, **fields: Any) -> None:
        """Send a frame, which the script receives with `on(type, …)`."""
        with suppress(RuntimeError):  # The page has stopped.
            self._loop.call_soon_threadsafe(self.send, encode(type, **fields))

    def close(self, reason: str) -> None:
        """Cut the tab off. It shows the reason."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._end, _REFUSED, reason)

    def show(self, session: Session, at: str | None = None) -> None:
        if self._ending.done():
            return
        self.page.leave_feed(self, unless=session)
        self.feed = self.page.feed(session, self.viewer.lens)
        # Making the snapshot first sends what it already holds to the tabs that were there.
        snapshot = self.feed.snapshot(at)
        self.feed.tabs.add(self)
        self.send(snapshot)

    def lose_conversation(self) -> None:
        """The conversation on screen was deleted."""
        if "new" in self.viewer.actions:
            self.show(self.core.new(self.actor.guest))
        else:
            self._end(_REFUSED, "This conversation was deleted.")

    async def run(self, session: Session, notices: list[str]) -> None:
        """Serve the tab until either side ends it."""
        self.send(encode("hello", **self.page.greeting(self.viewer, session)))
        try:
            self.show(session)
            for text in notices:
                self.send(encode("notice", text=text))
            self._start(self._read())
            self._start(self._write())
            code, reason = await self._ending
        finally:
            self._end(_TRY_AGAIN)
            self.page.leave_feed(self)
            for task in self._tasks:
                task.cancel()
            self.kept.clear()
        await refuse(self._socket, reason, code)

    def _end(self, code: int, reason: str = "") -> None:
        if not self._ending.done():
            self._ending.set_result((code, reason))

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _write(self) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):
            while True:
                await self._socket.send_text(await self._outbox.get())
        self._end(_TRY_AGAIN)

    async def _read(self) -> None:
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            try:
                call = msgspec.json.decode(message.get("text") or "", type=_Call)
            except (msgspec.DecodeError, RecursionError):
                return self._end(_REFUSED, "The page sent something unreadable. Reload it.")
            if len(self._tasks) - 2 >= MAX_OPEN_CALLS:
                self.send(encode("result", call=call.call, error="Too much at once. Try again."))
            else:
                self._start(self._answer(call))
        return self._end(_TRY_AGAIN)

    async def _answer(self, call: _Call) -> None:
        try:
            frame = encode("result", call=call.call, result=await self._perform(call))
        except ChatcoreError as error:
            frame = encode("result", call=call.call, error=str(error))
        except Exception:
            logging.getLogger("chatcore").exception("The page's action %s failed", call.action)
            failure = "That failed. The terminal where Chatcore runs has the details."
            frame = encode("result", call=call.call, error=failure)
        self.send(frame)

    async def _perform(self, call: _Call) -> Any:
        action = self.viewer.actions.get(call.action)
        if action is None or self._ending.done():
            raise NotAllowed("That is not possible from this link.")
        self.viewer.before_action(call.action, call.values)
        try:
            values = msgspec.structs.asdict(msgspec.convert(call.values, _values_of(action)))
        except msgspec.ValidationError as error:
            raise ChatcoreError(f"Bad values for {call.action}: {error}") from None
        if inspect.iscoroutinefunction(action):
            return await action(self, **values)
        return await asyncio.to_thread(action, self, **values)


async def refuse(socket: WebSocket, reason: str, code: int = _REFUSED) -> None:
    """Close an accepted socket, unless the browser has done so already."""
    with suppress(WebSocketDisconnect, RuntimeError):
        await socket.close(code, reason.encode()[:_REASON_BYTES].decode(errors="ignore"))
