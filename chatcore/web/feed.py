"""One conversation's events as frames, rendered once for all the tabs that show it."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

import msgspec

from chatcore.chat import events
from chatcore.chat.session import Session
from chatcore.errors import ChatcoreError
from chatcore.history.messages import Message
from chatcore.web import timeline, views
from chatcore.web.streaming import GrowingHtml, Patch
from chatcore.web.viewer import Redactor
from chatcore.web.views import View

FRAME_SECONDS = 0.05
"""Text that follows other text this closely waits for the next frame. The last never does."""
_PAUSE_PER_WORK = 4
"""Text that is slow to render gets fewer frames, so that it cannot take all of the processor."""
_PAUSE_PER_CHARACTER = 1e-6
"""So does one endless paragraph, all of which is sent and laid out again for each frame."""
_CHANGES_SENT = 50
_ACTIVITY = (events.Asking, events.Answered, events.Printed)


def encode(type: str, **fields: Any) -> str:
    return msgspec.json.encode({"type": type, **fields}).decode()


class Reader(Protocol):
    """A tab, as its feed sees it."""

    def send(self, frame: str) -> None: ...

    def lose_conversation(self) -> None: ...


class _Part:
    """The text or the reasoning of the reply that is being written."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.start = 0
        """What comes before this is shown in the timeline."""
        self.stream = GrowingHtml()
        self._shown = ""

    def advance(self, visible: str) -> Patch | None:
        shown, self._shown = self._shown, visible
        if visible == shown:
            return None
        if not visible.startswith(shown):
            self.stream, shown = GrowingHtml(), ""
        return self.stream.feed(visible[len(shown) :])


class _Live:
    def __init__(self, reply: Message) -> None:
        self.reply = reply
        self.parts = {"text": _Part(reply.content), "reasoning": _Part(reply.reasoning)}
        self.proposal: View | None = None
        self.wait: dict[str, Any] = {}


class Feed:
    """Lives on the page's event loop. Only `_receive` is called from other threads."""

    def __init__(self, session: Session, redactor: Redactor) -> None:
        self.session = session
        self.tabs: set[Reader] = set()
        self._redactor = redactor
        self._loop = asyncio.get_running_loop()
        self._inbox: deque[events.Event] = deque()
        self._next_frame: asyncio.TimerHandle | None = None
        self._live: _Live | None = None
        self._queue: list[View] = []
        with session.lock:
            subscription = session.subscribe(self._receive)
            self._leaf, self._heading = session.leaf, self._read_heading()
            last = subscription.messages[-1:]
            if session.turns and last and last[0].status == "streaming":
                self._live = _Live(last[0])
                self._follow_steps(self._live, last[0])
        self.close = subscription.close

    def snapshot(self, at: str | None = None) -> str:
        """The frame that shows the end of the conversation, or the messages around `at`."""
        branch = self._catch_up()
        position = self.session.tree.position(at) if at else None
        if position is None:
            at, start = None, len(branch) - views.page_length(reversed(branch))
            end = len(branch)
        else:
            start = max(position - 2, 0)
            end = max(start + views.page_length(branch[start:]), position + 1)
        page = self._page(branch, start, end)
        wait = self._live and self._live.wait
        self._send_queue()
        return encode(
            "conversation", at=at, busy=bool(self._live), wait=wait, queue=self._queue, **page
        )

    def beside(self, message: str, *, earlier: bool) -> View:
        """The page of messages before or after that one."""
        branch = self._catch_up()
        if (position := self.session.tree.position(message)) is None:
            raise ChatcoreError("The conversation has changed. Reload the page.")
        if earlier:
            length = views.page_length(branch[index] for index in reversed(range(position)))
            return self._page(branch, position - length, position)
        length = views.page_length(branch[position + 1 :])
        return self._page(branch, position + 1, position + 1 + length)

    def _page(self, branch: Sequence[Message], start: int, end: int) -> View:
        messages = self._views(branch[start:end])
        edges = {"earlier": start > 0, "later": end < len(branch)}
        return {**self._read_heading(), "messages": messages, **edges}

    def _views(self, messages: Sequence[Message]) -> list[View]:
        live = self._live
        others = [message for message in messages if not (live and message.id == live.reply.id)]
        drawn = views.message_views(self.session, self._redactor, others)
        if live and len(others) < len(messages):
            html = {f"{name}_html": part.stream.html for name, part in live.parts.items()}
            drawn.append(self._outline(live.reply) | html)
        return drawn

    def _outline(self, message: Message) -> View:
        return views.outline(self.session, self._redactor, message)

    def _read_heading(self) -> View:
        session = self.session
        stored = session.header is not None
        return {"id": session.id, "title": self._redactor.title(session.title), "stored": stored}

    def _receive(self, number: int, event: events.Event) -> None:
        self._inbox.append(event)
        if self._next_frame is None or not isinstance(event, events.Text | events.Reasoning):
            # The page's loop may have ended while the core finishes a reply.
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._drain)

    def _frame_due(self) -> None:
        self._next_frame = None
        self._drain()

    def _catch_up(self) -> list[Message]:
        """Send all that has happened, and return the branch as it then stood."""
        with self.session.lock:
            count, branch = len(self._inbox), list(self.session.messages)
        self._drain(count)
        return branch

    def _drain(self, count: int | None = None) -> None:
        moved = False
        for _ in range(len(self._inbox) if count is None else count):
            event = self._inbox.popleft()
            if isinstance(event, events.Changed):
                moved = self._changed(event.messages) or moved
            elif isinstance(event, events.Started):
                self._started(event)
            else:
                self._in_turn(event)
        self._send_text()
        if moved:
            self._loop.call_soon(self._show_branch)

    def _send(self, type: str, **fields: Any) -> None:
        self._broadcast(encode(type, **fields))

    def _broadcast(self, frame: str) -> None:
        for tab in list(self.tabs):
            tab.send(frame)

    def _show_branch(self) -> None:
        self._broadcast(self.snapshot())

    def _send_text(self) -> None:
        if (live := self._live) is None or self._next_frame:
            return
        began, sent = time.thread_time(), 0
        for name, part in live.parts.items():
            if patch := part.advance(self._redactor.streaming_text(part.text[part.start :])):
                self._send("patch", id=live.reply.id, part=name, patch=patch)
                sent += 1 + len(patch.html)
        if sent:
            work = time.thread_time() - began
            pause = max(FRAME_SECONDS, work * _PAUSE_PER_WORK, sent * _PAUSE_PER_CHARACTER)
            self._next_frame = self._loop.call_later(pause, self._frame_due)

    def _send_heading(self) -> None:
        if (heading := self._read_heading()) != self._heading:
            self._heading = heading
            self._send("heading", **heading)

    def _send_queue(self) -> None:
        if (queue := views.queue_view(self.session, self._redactor)) != self._queue:
            self._queue = queue
            self._send("queue", queue=queue)

    def _changed(self, messages: Sequence[Message]) -> bool:
        """Returns whether the current branch is another now."""
        if self.session.deleted:
            for tab in list(self.tabs):
                tab.lose_conversation()
            return False
        self._send_heading()
        self._send_queue()
        self._send("changed")
        leaf, self._leaf = self._leaf, self.session.leaf
        if leaf == self._leaf:
            for view in self._views(messages[-_CHANGES_SENT:]):
                self._send("message", message=view)
        return leaf != self._leaf

    def _started(self, event: events.Started) -> None:
        self._live, self._leaf = _Live(event.reply), event.reply.id
        question, reply = self._views([event.question, event.reply])
        self._send("turn", question=question, reply=reply)
        self._send_heading()
        if self._queue:
            self._send_queue()

    def _in_turn(self, event: events.Event) -> None:
        live = self._live
        if isinstance(event, events.Notice) and (text := self._redactor.notice(event)):
            self._send("notice", id=live and live.reply.id, text=text)
        if isinstance(event, _ACTIVITY) and self._redactor.shows_proposals:
            self._send("activity")
        if live is None:
            # This feed began between the reply's last word and its end.
            if isinstance(event, events.End):
                self._send("end", message=self._views([event.reply])[0])
            return
        match event:
            case events.Text(text) | events.Reasoning(text):
                live.parts["text" if isinstance(event, events.Text) else "reasoning"].text += text
                self._wait(live)
            case events.Context(reply):
                self._update(live, reply)
                self._wait(live)
            case events.Calling(reply) | events.Lookup(_, reply):
                self._follow_steps(live, reply)
                self._update(live, reply)
            case events.Progress(label, fraction, stalled):
                self._wait(
                    live, label=self._redactor.progress(label), fraction=fraction, stalled=stalled
                )
            case events.Retry(reason, seconds, attempt, attempts, reply):
                live.parts["text"].text = reply.content
                live.parts["reasoning"].text = reply.reasoning
                if reason:
                    label = f"{self._redactor.progress(reason)} (attempt {attempt} of {attempts})"
                    self._wait(live, label=label.strip(), until=time.time() + seconds)
            case events.Written() if self._next_frame:
                self._next_frame.cancel()
                self._next_frame = None
            case events.Proposed(proposal) if self._redactor.shows_proposals:
                live.proposal = views.proposal_view(proposal)
            case events.End(reply):
                self._ended(live, reply)

    def _follow_steps(self, live: _Live, reply: Message) -> None:
        live.parts["text"].start = timeline.answer_start(self._redactor.message(reply))

    def _update(self, live: _Live, reply: Message) -> None:
        live.reply = reply
        self._send("message", message=self._outline(reply))

    def _wait(self, live: _Live, **wait: Any) -> None:
        if wait or live.wait:
            live.wait = {"id": live.reply.id, **wait} if wait else {}
            self._send("wait", id=live.reply.id, **wait)

    def _ended(self, live: _Live, reply: Message) -> None:
        seen = self._redactor.message(reply)
        answer = seen.content[timeline.answer_start(seen) :]
        for name, text in (("text", answer), ("reasoning", seen.reasoning)):
            if patch := live.parts[name].advance(text):
                self._send("patch", id=reply.id, part=name, patch=patch)
        self._live = None
        self._send("end", message=self._outline(reply) | {"proposal": live.proposal})
