"""Chat for scripts: replies on standard output, all else on standard error."""

import os
import sys
from typing import TextIO

import msgspec

from chatcore.chat.actor import OWNER
from chatcore.chat.attaching import cautions
from chatcore.chat.core import core_of
from chatcore.chat.events import (
    End,
    Event,
    Lookup,
    Notice,
    Printed,
    Progress,
    Proposed,
    Retry,
    Text,
    ending_note,
)
from chatcore.chat.own_command import fix_request
from chatcore.chat.session import Session
from chatcore.commands import CommandError, Outcome, is_command
from chatcore.edits import Proposal
from chatcore.errors import ChatcoreError
from chatcore.history.messages import Attachment, Message
from chatcore.terminal import wording
from chatcore.terminal.exchange import Exchange
from chatcore.terminal.piped import Input
from chatcore.text import well_formed

# Windows delivers Ctrl+C only between waits.
_WAIT_SECONDS = 0.2
_PROGRESS_STEPS = 10


class Script:
    def __init__(self, session: Session, as_json: bool) -> None:
        self._session = session
        self._as_json = as_json
        self._failed = False

    def run(self, message: str | None) -> int:
        for notice in core_of(self._session).notices:
            _notify(notice)
        if message is not None and is_command(message):
            self._do(message)
        elif message is not None:
            self._do(message, () if os.isatty(0) else self._piped())
        else:
            if os.isatty(0):
                _notify("Type one question a line. Ctrl+D ends.")
            for line in Input().lines():
                if self._do(line).exit:
                    break
        if waiting := core_of(self._session).trays.of(self._session.id, OWNER):
            names = ", ".join(attachment.name for attachment in waiting)
            _notify(f"Not sent, because no question came after it: {names}.")
        return int(self._failed)

    def _piped(self) -> tuple[Attachment, ...]:
        core = core_of(self._session)
        if (attachment := Input().whole(_notify)) is None:
            return ()
        for caution in core.loop.run(cautions(core, [attachment])):
            _notify(caution)
        return (attachment,)

    def _do(self, line: str, attachments: tuple[Attachment, ...] = ()) -> Outcome:
        printer = _JsonPrinter(line) if self._as_json else _Printer()
        try:
            exchange = Exchange(self._session, line, attachments=attachments)
            self._follow(exchange, printer)
            self._apply(exchange.outcome)
        except ChatcoreError as error:
            self._failed = True
            if is_command(line):
                _notify(str(error))
            else:
                printer.show(End(Message("assistant", "", status="failed", error=str(error))))
            return Outcome()
        return exchange.outcome

    def _follow(self, exchange: Exchange, printer: "_Printer") -> None:
        try:
            self._drain(exchange, printer)
        except (KeyboardInterrupt, SystemExit):
            exchange.stop()
            self._drain(exchange, printer)
            raise
        exchange.check()

    def _drain(self, exchange: Exchange, printer: "_Printer") -> None:
        while exchange.running:
            for event in exchange.take(_WAIT_SECONDS):
                if isinstance(event, End):
                    self._failed |= event.reply.status == "failed" or bool(fix_request(event.reply))
                printer.show(event)

    def _apply(self, outcome: Outcome) -> None:
        if outcome.confirm or outcome.must_choose:
            raise CommandError(f"Not done, because a script cannot be asked: {outcome.text}")
        self._session = outcome.session or self._session
        if text := outcome.as_text():
            _write(sys.stderr if self._as_json else sys.stdout, f"{text}\n")


class _Printer:
    """One turn. A screen gets the text as it comes. A pipe gets it at the end, because a retry
    replaces the reply, and what went into a pipe cannot be taken back."""

    def __init__(self) -> None:
        self._live = os.isatty(1)
        self._line_is_open = False
        self._step: tuple[str, int] | None = None
        self._proposal: Proposal | None = None

    def show(self, event: Event) -> None:
        match event:
            case Text(text) if self._live and text:
                _write(sys.stdout, text)
                self._line_is_open = not text.endswith("\n")
            case Notice(text) | Lookup(text):
                self._aside(text)
            case Printed(new=text) if text and os.isatty(2):
                self._aside("")
                _write(sys.stderr, text)
            case Progress(label, fraction):
                step = (label, int((fraction or 0) * _PROGRESS_STEPS))
                if step != self._step and (fraction is not None or os.isatty(2) or event.stalled):
                    self._aside(wording.progress_line(event))
                self._step = step
            case Retry(reason, seconds) if reason:
                self._aside(f"{reason} {wording.retry_line(event, seconds)}.")
            case Proposed(proposal):
                self._proposal = proposal
            case End(reply):
                self._print(reply)
                self._aside(ending_note(reply))
                self._aside(_describe(self._proposal) if self._proposal else "")

    def _print(self, reply: Message) -> None:
        was_shown = self._live and (os.isatty(2) or not reply.own_command)
        if reply.content and not was_shown:
            _write(sys.stdout, reply.content.removesuffix("\n") + "\n")

    def _aside(self, text: str) -> None:
        if self._line_is_open:
            self._line_is_open = False
            _write(sys.stdout, "\n")
        if text:
            _notify(text)


class _JsonPrinter(_Printer):
    def __init__(self, question: str) -> None:
        super().__init__()
        self._live = False
        self._question = question

    def _print(self, reply: Message) -> None:
        files = self._proposal.files if self._proposal else ()
        record = {
            "question": well_formed(self._question),
            "reply": reply.content,
            "status": reply.status,
            "error": reply.error or None,
            "model": reply.model or None,
            "intent": reply.intent,
            "usage": reply.usage and msgspec.structs.asdict(reply.usage),
            "sources": [msgspec.structs.asdict(source) for source in reply.sources],
            "lookups": reply.lookups,
            "edits": [
                {
                    "path": file.path,
                    "kind": file.kind,
                    "state": file.state,
                    "problems": file.problems,
                }
                for file in files
            ],
        }
        _write(sys.stdout, msgspec.json.encode(record).decode() + "\n")


def _describe(proposal: Proposal) -> str:
    lines = [
        line
        for file in proposal.files
        for line in (wording.file_line(file), *file.problems, *file.warnings)
    ]
    return "\n".join([*lines, wording.decision_line(proposal)])


def _notify(text: str) -> None:
    _write(sys.stderr, wording.printable(text) + "\n")


def _write(stream: TextIO | None, text: str) -> None:
    """The stream is None if the caller closed it."""
    if stream:
        stream.write(wording.printable(text) if stream.isatty() else text)
        stream.flush()
