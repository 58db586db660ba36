"""One browser tab's socket: its calls come in, and results and frames go out in order."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from chatcore.chat.core import Core
from chatcore.chat.session import Session
from chatcore.errors import ChatcoreError, NotAllowed
from chatcore.web.feed import Feed, encode
from chatcore.web.viewer import Action, Redactor, Viewer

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

    def __init__(self, core: Core, tabs: "Tabs", viewer: Viewer, socket: WebSocket) -> None:
        self.core = core
        self.tabs = tabs
        self.key = socket.query_params.get("tab")
        """Chosen by the page's script, which gives it to Gradio's handlers too."""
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
        self.tabs.leave_feed(self, unless=session)
        self.feed = self.tabs.feed(session, self.viewer.redactor)
        # Making the snapshot first sends what it already holds to the tabs that were there.
        snapshot = self.feed.snapshot(at)
        self.feed.tabs.add(self)
        self.send(snapshot)

    def lose_conversation(self) -> None:
        """The conversation on screen was deleted."""
        if "new" in self.viewer.actions:
            deleted = self.session
            self.show(self.core.new(self.actor.guest))
            self.send(encode("deleted", id=deleted.id, title=deleted.title))
        else:
            self._end(_REFUSED, "This conversation was deleted.")

    async def run(self, greeting: dict[str, Any], session: Session, notices: list[str]) -> None:
        """Serve the tab until either side ends it."""
        self.send(encode("hello", **greeting))
        try:
            self.show(session)
            for text in notices:
                self.send(encode("notice", text=text))
            self._start(self._read())
            self._start(self._write())
            code, reason = await self._ending
        finally:
            self._end(_TRY_AGAIN)
            self.tabs.leave_feed(self)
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
        return await self.run_handler(action, **values)

    async def run_handler(self, handler: Action, /, *values: Any, **named: Any) -> Any:
        """A plain function runs in a thread, and a coroutine function on the page's loop."""
        if inspect.iscoroutinefunction(handler):
            return await handler(self, *values, **named)
        return await asyncio.to_thread(handler, self, *values, **named)


class Tabs:
    """A page's open tabs, and the feeds that they share."""

    def __init__(self, on_exit: Callable[[], None]) -> None:
        self.on_exit = on_exit
        self._open: list[Tab] = []
        self._feeds: dict[tuple[Session, Redactor], Feed] = {}

    def __iter__(self) -> Iterator[Tab]:
        return iter(list(self._open))

    def __len__(self) -> int:
        return len(self._open)

    def add(self, tab: Tab) -> None:
        self._open.append(tab)

    def discard(self, tab: Tab) -> None:
        self._open.remove(tab)

    def with_key(self, key: str) -> Tab | None:
        """The newest, since a connection that was replaced may not have closed yet."""
        return next((tab for tab in reversed(self._open) if tab.key == key), None)

    def feed(self, session: Session, redactor: Redactor) -> Feed:
        if (session, redactor) not in self._feeds:
            self._feeds[session, redactor] = Feed(session, redactor)
        return self._feeds[session, redactor]

    def leave_feed(self, tab: Tab, unless: Session | None = None) -> None:
        """Send the tab no more. A feed that nobody reads ends, `unless` it is needed next."""
        for key, feed in list(self._feeds.items()):
            feed.tabs.discard(tab)
            if not feed.tabs and feed.session is not unless:
                del self._feeds[key]
                feed.close()


async def refuse(socket: WebSocket, reason: str, code: int = _REFUSED) -> None:
    """Close an accepted socket, unless the browser has done so already."""
    with suppress(WebSocketDisconnect, RuntimeError):
        await socket.close(code, reason.encode()[:_REASON_BYTES].decode(errors="ignore"))
