"""The chat at a keyboard: read a line, draw what comes of it, and again."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from rich.console import Console
from rich.text import Text

from chatcore.chat.core import core_of
from chatcore.chat.decisions import proposals_of
from chatcore.chat.events import Changed, End, Event, Started
from chatcore.chat.report import context_report, warm_up
from chatcore.chat.session import Session
from chatcore.commands import Choice, CommandError, is_command
from chatcore.commands.sharing import resume_links
from chatcore.errors import ChatcoreError
from chatcore.history.messages import Message
from chatcore.terminal.completion import ChatCompleter
from chatcore.terminal.dropping import dropped_files
from chatcore.terminal.exchange import Exchange
from chatcore.terminal.keyboard import Keyboard
from chatcore.terminal.live import LiveTurn
from chatcore.terminal.running import answer_label, decision_from
from chatcore.terminal.transcript import Transcript, choice_lines, plain, question_lines, write
from chatcore.terminal.wording import printable
from chatcore.tools.approval import Request

_FRAME_SECONDS = 0.04
_INDEX_POLL_SECONDS = 0.2
_VERDICTS = {"y": "/accept", "yes": "/accept", "n": "/reject", "no": "/reject"}
_HINT = "Ctrl+C stops a reply. To leave, press Ctrl+D or type /exit."


def _get_ready(session: Session) -> None:
    """Runs while the user types, for indexing thousands of messages for recall takes seconds."""
    repo = session.core.repo
    while repo and not repo.retriever.status.ready:
        time.sleep(_INDEX_POLL_SECONDS)
    warm_up(session)


class Interactive:
    def __init__(self, session: Session) -> None:
        self._core = core_of(session)
        self._console = Console(markup=False, emoji=False, highlight=False)
        self._keyboard = Keyboard(ChatCompleter(lambda: self._session), self._unfold)
        self._changed = threading.Event()
        self._watch(session)
        self._label = "> "
        self._draft = ""
        self._choices: tuple[Choice, ...] = ()
        self._leaving = False
        self._warmed_up = ""

    @property
    def _session(self) -> Session:
        return self._transcript.session

    def run(self, first: Exchange | str | None) -> None:
        """`first` is a line from the command line, which may be on its way already."""
        self._attempt(lambda: self._begin(first))
        with suppress(EOFError):
            while not self._leaving:
                self._attempt(lambda: self._enter(self._read()))
        if self._session.messages:
            self._say("Saved. Go on with: chatcore chat --resume", "dim")

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except ChatcoreError as error:
            self._say(str(error), "red")
        except KeyboardInterrupt:
            self._say(_HINT, "dim")

    def _begin(self, first: Exchange | str | None) -> None:
        self._core.start_background()
        self._greet()
        self._say(resume_links(self._core), "yellow")
        turn = first.outcome.turn if isinstance(first, Exchange) else None
        self._transcript.replay(before=turn.ask.question if turn else None)
        if first:
            line = first if isinstance(first, str) else first.line
            write(self._console, question_lines(Message("user", line)))
            self._conclude(Exchange(self._session, line) if isinstance(first, str) else first)

    def _greet(self) -> None:
        workspace = self._core.repo.workspace if self._core.repo else None
        place = [workspace.name, workspace.branch()] if workspace else []
        self._say(" · ".join(filter(None, ["Chatcore", *place])), "bold")
        try:
            model = self._core.model()
            self._say(f"{model.id}, on {model.destination}. /help lists the commands.", "dim")
            self._say(model.note, "yellow")
        except ChatcoreError as error:
            self._say(str(error), "red")
        self._say("\n".join(self._core.notices), "yellow")

    def _read(self) -> str:
        self._refresh()
        if self._warmed_up != self._session.id:
            self._warmed_up = self._session.id
            threading.Thread(target=_get_ready, args=[self._session], daemon=True).start()
        draft, self._draft = self._draft, ""
        return self._keyboard.read(lambda: self._label, draft, self._news)

    def _enter(self, line: str) -> None:
        word = line.strip().lower()
        if word in _VERDICTS and self._awaits_verdict():
            # The model would only propose the same again. Writing files still takes the command.
            self._draft = _VERDICTS[word]
            self._say(f"Press Enter to {self._draft}, or say more to answer the model.", "dim")
        elif word in ("exit", "quit"):
            self._conclude(Exchange(self._session, "/exit"))
        elif word and not self._attach_dropped(line):
            self._conclude(Exchange(self._session, self._picked(line)))

    def _attach_dropped(self, line: str) -> bool:
        """The question comes back to the prompt, so that any warning is read before it is sent."""
        paths, rest = ([], line) if is_command(line) else dropped_files(line)
        for path in paths:
            self._draft = rest
            self._conclude(Exchange(self._session, f"/attach {path}"))
        return bool(paths)

    def _awaits_verdict(self) -> bool:
        last = [message.id for message in self._session.messages[-1:]]
        proposals = proposals_of(self._session, last).values()
        return any(file.state == "pending" for proposal in proposals for file in proposal.files)

    def _picked(self, line: str) -> str:
        """Right after a list, a number stands for that entry's command."""
        number = line.strip()
        if self._choices and number.isdecimal():
            lines = {str(at): choice.line for at, choice in enumerate(self._choices, 1)}
            if number not in lines:
                raise CommandError(f"Pick a number from 1 to {len(lines)}.")
            line = lines[number]
        self._choices = ()
        return line

    def _conclude(self, exchange: Exchange) -> None:
        outcome = exchange.outcome
        if outcome.turn:
            self._follow(exchange)
        elif outcome.connect:
            self._connect(outcome.connect)
        elif outcome.confirm:
            if self._keyboard.confirm(outcome.text):
                self._conclude(Exchange(self._session, exchange.line, confirmed=True))
            else:
                self._say("Nothing was changed.", "dim")
        else:
            write(self._console, [Text(printable(outcome.text))] if outcome.text else [])
            write(self._console, choice_lines(outcome.choices))
            self._choices, self._leaving = outcome.choices, outcome.exit
            if outcome.session:
                self._switch(outcome.session, outcome.focus)

    def _connect(self, target: str) -> None:
        if key := self._keyboard.secret(f"API key for {target}:"):
            self._conclude(Exchange(self._session, f"/connect {target} {key}"))
        else:
            self._say("Nothing was changed.", "dim")

    def _follow(self, exchange: Exchange) -> None:
        try:
            with self._keyboard.held(), LiveTurn(self._console, self._transcript) as view:
                while exchange.running:
                    self._frame(exchange, view)
        finally:
            exchange.stop()
        try:
            exchange.check()
        except ChatcoreError:
            self._draft = "" if is_command(exchange.line) else exchange.line
            raise

    def _frame(self, exchange: Exchange, view: LiveTurn) -> None:
        try:
            view.draw(exchange.take(_FRAME_SECONDS))
            if view.asking:
                self._ask(exchange, view, view.asking.request)
            elif exchange.running:
                if self._keyboard.wants_stop():
                    exchange.stop()
                time.sleep(_FRAME_SECONDS)
        except KeyboardInterrupt:
            exchange.stop()

    def _ask(self, exchange: Exchange, view: LiveTurn, request: Request) -> None:
        view.asking = None
        answer: str | None = ""
        with view.paused():
            while answer is not None and not answer.strip():
                answer = self._keyboard.answer(answer_label(request))
        if answer is None:
            exchange.stop()
        else:
            self._session.activity.decide(request.id, decision_from(answer))

    def _watch(self, session: Session) -> None:
        def hear(number: int, event: Event) -> None:
            if isinstance(event, Changed | Started | End):
                self._changed.set()

        self._transcript = Transcript(self._console, session)
        self._subscription = session.subscribe(hear)

    def _switch(self, session: Session, focus: str | None = None) -> None:
        self._subscription.close()
        self._watch(session)
        self._transcript.replay(focus)

    def _news(self) -> Callable[[], None] | None:
        return (lambda: self._attempt(self._refresh)) if self._changed.is_set() else None

    def _refresh(self) -> None:
        """Show what happened elsewhere, and count the tokens again."""
        self._changed.clear()
        if self._session.deleted:
            self._say("This conversation was deleted in another window. Starting afresh.", "yellow")
            self._switch(self._core.new())
        # A fault here must not keep the prompt away; the next line that is sent reports it.
        with suppress(ChatcoreError):
            self._transcript.catch_up()
            report = context_report(self._session)
            self._label = f"[{report.tokens:,}/{report.limit:,}] > "

    def _unfold(self) -> None:
        thoughts = (m.reasoning for m in reversed(self._session.messages) if m.reasoning)
        self._say(next(thoughts, "No reply here has reasoning."), "dim italic")

    def _say(self, text: str, style: str) -> None:
        if text:
            write(self._console, [plain(text, style)])
