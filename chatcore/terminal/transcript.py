"""What stays on the screen: messages, and the lines around them."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.text import Text

from chatcore.chat.decisions import proposals_of
from chatcore.chat.events import ending_note
from chatcore.chat.session import Session
from chatcore.commands import Choice
from chatcore.history.messages import Message, title_from
from chatcore.terminal.diffs import proposal_lines
from chatcore.terminal.markdown import GrowingLines
from chatcore.terminal.wording import printable, sources_line

_REPLAYED_MESSAGES = 6
_LISTED_RECALLS = 4


def plain(text: str, style: str = "") -> Text:
    """Words from anywhere, which `write` wraps between words."""
    return Text(printable(text), style, overflow="fold")


def write(console: Console, lines: Iterable[Text]) -> None:
    """Other lines, such as code, are left for the terminal to wrap, so that they copy whole."""
    rows = [
        row
        for line in lines
        for row in (line.wrap(console, console.width) if line.overflow == "fold" else [line])
    ]
    if rows:
        console.print(Text("\n").join(rows), soft_wrap=True)


def context_lines(session: Session, reply: Message) -> Iterator[Text]:
    """What goes under a question: its route, its sources and the turns that were recalled."""
    if route := " · ".join(filter(None, [reply.intent, reply.model])):
        yield plain(route, "dim")
    if reply.sources:
        yield plain(sources_line(reply.sources), "dim")
    with session.lock:
        positions = [session.tree.position(id) for id in reply.recalled]
        recalled = [(at + 1, session.messages[at]) for at in positions if at is not None]
    for number, message in recalled[:_LISTED_RECALLS]:
        where = f"#{number} {message.timestamp[:10]}".strip()
        yield plain(f"Recalled {where}: {title_from(message.content)}", "dim")
    if (rest := len(recalled) - _LISTED_RECALLS) > 0:
        yield plain(f"Recalled {rest} more (/prompt)", "dim")


def reasoning_line(reasoning: str) -> Text:
    return plain(f"▸ Reasoning, {len(reasoning.split()):,} words (Ctrl+O shows it)", "dim")


def lookup_line(title: str) -> Text:
    return plain(f"▸ {title}", "dim")


def ending_lines(reply: Message) -> list[Text]:
    note = ending_note(reply)
    return [plain(note, "red" if reply.status == "failed" else "yellow")] if note else []


def choice_lines(choices: Sequence[Choice]) -> Iterator[Text]:
    width = len(str(len(choices)))
    for number, choice in enumerate(choices, 1):
        label = plain(" ".join(choice.label.split()))
        yield Text.assemble(
            (f"{number:>{width}}. ", "bold"), label, plain(f"  {choice.detail}", "dim")
        )
    if choices:
        yield plain("Type a number to pick one.", "dim")


class Transcript:
    """Knows which messages of a conversation the user has seen."""

    def __init__(self, console: Console, session: Session) -> None:
        self._console = console
        self.session = session
        self._seen: set[str] = set()

    def mark_seen(self, *messages: Message) -> None:
        self._seen.update(message.id for message in messages)

    def replay(self, focus: str | None = None, before: Message | None = None) -> None:
        """Show the end of the conversation, or the exchange that holds the message `focus`."""
        messages = self._settled(before)
        self.mark_seen(*messages)
        start, end = max(len(messages) - _REPLAYED_MESSAGES, 0), len(messages)
        if focus and (at := self.session.tree.position(focus)) is not None and at < end:
            start = max(at - (messages[at].role == "assistant"), 0)
            end = start + 2
        self._note_hidden(start, "earlier")
        self._show(messages[start:end])
        self._note_hidden(len(messages) - end, "later")

    def catch_up(self, before: Message | None = None) -> None:
        """Show what another window added."""
        messages = [message for message in self._settled(before) if message.id not in self._seen]
        self.mark_seen(*messages)
        self._show(messages)

    def _settled(self, before: Message | None) -> list[Message]:
        with self.session.lock:
            end = self.session.tree.position(before.id) if before else None
            return [m for m in self.session.messages[:end] if m.status != "streaming"]

    def _note_hidden(self, count: int, side: str) -> None:
        if count > 0:
            write(self._console, [plain(f"… {count:,} {side} messages (/history)\n", "dim")])

    def _show(self, messages: Sequence[Message]) -> None:
        proposals = proposals_of(self.session, [message.id for message in messages])
        for message in messages:
            if message.role != "assistant":
                write(self._console, question_lines(message))
                continue
            edits = proposal_lines(proposals[message.id]) if message.id in proposals else ()
            write(self._console, [*self._reply_lines(message), *edits, Text()])

    def _reply_lines(self, reply: Message) -> Iterator[Text]:
        yield from context_lines(self.session, reply)
        if reply.reasoning:
            yield reasoning_line(reply.reasoning)
        yield from map(lookup_line, reply.lookups)
        stream = GrowingLines(self._console)
        yield from stream.feed(reply.content)
        yield from stream.close()
        yield from ending_lines(reply)


def question_lines(message: Message) -> Iterator[Text]:
    speaker = message.author or ("system" if message.role == "system" else "")
    yield Text.assemble(plain(f"{speaker}> ", "bold cyan"), plain(message.content, "bold"))
    for attachment in message.attachments:
        yield plain(f"Attached: {attachment.name}", "dim")
