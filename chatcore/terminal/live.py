"""A turn while it runs. Final lines scroll away above a small area that is redrawn."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from chatcore.chat import events
from chatcore.chat.own_command import fix_request
from chatcore.history.messages import Message
from chatcore.terminal import transcript
from chatcore.terminal.diffs import proposal_lines
from chatcore.terminal.markdown import GrowingLines
from chatcore.terminal.running import CommandOutput, request_lines
from chatcore.terminal.transcript import Transcript, plain
from chatcore.terminal.wording import progress_line, retry_line

_WAITING = "Waiting for the model"
_THOUGHT_CHARACTERS = 50


class LiveTurn:
    def __init__(self, console: Console, seen: Transcript) -> None:
        self._console = console
        self._seen = seen
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._spinner = Spinner("line" if console.options.ascii_only else "dots", style="dim")
        self._stream = GrowingLines(console)
        self._final: list[Text] = []
        self._text = ""
        """What has come since the last frame."""
        self._status = _WAITING
        """Empty while the reply's text is coming."""
        self._reasoning = ""
        self._retry: tuple[events.Retry, float] | None = None
        self._context: list[Text] = []
        self._output = CommandOutput()
        self.asking: events.Asking | None = None
        """The request that is on the screen, while it waits for an answer."""

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.update(Group())
        self._live.stop()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the screen to a prompt."""
        self.__exit__()
        try:
            yield
        finally:
            self._live.start()

    def draw(self, batch: Iterable[events.Event]) -> None:
        """One frame, however many events it takes in."""
        for event in batch:
            self._take(event)
        self._feed()
        self._live.update(self._moving_part())
        if self._final:
            transcript.write(self._console, self._final)
            self._final = []
        self._live.refresh()

    def _take(self, event: events.Event) -> None:
        self._retry = None
        match event:
            case events.Text(text):
                self._fold_reasoning()
                self._text += text if self._status == "" else text.lstrip("\n")
                self._status = ""
            case events.Reasoning(text):
                self._reasoning += text
                self._status = "Thinking: " + self._reasoning[-_THOUGHT_CHARACTERS:]
            case events.Progress():
                self._status = progress_line(event)
            case events.Started(question, reply):
                self._seen.mark_seen(question, reply)
                self._seen.catch_up(before=question)
            case events.Context(reply):
                self._show_context(reply)
            case events.Notice(text):
                self._add([plain(text, "yellow")])
            case events.Asking(request):
                self._add(request_lines(request))
                self.asking = event
            case events.Answered():
                self.asking = None
            case events.Printed():
                self._add(self._output.take(event))
                self._status = "Running. Ctrl+C stops it."
            case events.Lookup(title):
                self._add([transcript.lookup_line(title)])
            case events.Retry(""):
                self._add([])
            case events.Retry(reason, seconds):
                void = " The reply starts again." if self._status == "" else ""
                self._reasoning = ""
                self._add([plain(reason + void, "yellow")])
                self._retry = event, time.monotonic() + seconds
            case events.Proposed(proposal):
                self._add(proposal_lines(proposal))
            case events.End(reply):
                fix = [plain("/fix has the model fix it.", "bold")] if fix_request(reply) else []
                self._add([*transcript.ending_lines(reply), *fix, Text()])

    def _show_context(self, reply: Message) -> None:
        """A turn may make several requests. What look-ups add has lines of its own."""
        lines = list(transcript.context_lines(self._seen.session, reply))
        self._add([] if reply.lookups else [line for line in lines if line not in self._context])
        self._context = lines

    def _add(self, lines: Iterable[Text]) -> None:
        """End the text so far, and put these lines after it."""
        self._feed()
        self._final += self._stream.close()
        self._fold_reasoning()
        self._final += lines
        self._status = _WAITING

    def _feed(self) -> None:
        self._final += self._stream.feed(self._text)
        self._text = ""

    def _fold_reasoning(self) -> None:
        if self._reasoning:
            self._final.append(transcript.reasoning_line(self._reasoning))
            self._reasoning = ""

    def _moving_part(self) -> Group:
        """Lower than the screen: rows that scroll off its top can never be erased."""
        console = self._console
        lines = [*self._stream.preview(), *self._output.open_line]
        rows = [row for line in lines for row in line.wrap(console, console.width)]
        status = self._status
        if self._retry and (left := self._retry[1] - time.monotonic()) > 0:
            status = retry_line(self._retry[0], left)
        self._spinner.text = plain(" ".join(status.split()), "dim")
        self._spinner.text.truncate(max(console.width - 3, 1))
        return Group(*rows[-max(console.height - 3, 1) :], self._spinner)
