"""A turn in which the owner runs a command. Its reply is the output, and no model is asked."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from chatcore.chat.ask import Ask, OwnCommand
from chatcore.chat.equipment import RunningTurn, consent_for, display
from chatcore.chat.events import Event, Lookup
from chatcore.chat.record import Record
from chatcore.chat.reply import Ending, Reply
from chatcore.chat.repo import Repo
from chatcore.chat.services import Services
from chatcore.errors import ChatcoreError
from chatcore.history.messages import CallPart, Message, ResultPart, new_id
from chatcore.text import fence
from chatcore.tokens import count_tokens
from chatcore.tools.approval import Consent, Request
from chatcore.tools.output import Output
from chatcore.tools.running import OUTPUT_TOKENS, listed, report
from chatcore.tools.shell import Printed, Ran, run_command

FIX_REQUEST = "That command failed. Find the cause and fix it, then run the command again."

_NO_SUCH_PROGRAM = (126, 127, 9009)
"""The statuses of POSIX shells and of cmd. A slip must not replace the test command."""


def fix_request(reply: Message) -> str:
    """What "Fix it" asks. Empty unless `reply` is a command of the owner's that failed."""
    failed = any(isinstance(part, ResultPart) and part.failed for part in reply.parts)
    return FIX_REQUEST if reply.own_command and failed else ""


class CommandRunner:
    """Runs on the core's loop, while the record is claimed."""

    def __init__(
        self, services: Services, record: Record, ask: Ask, emit: Callable[[Event], None]
    ) -> None:
        assert ask.command and services.repo and ask.rights.is_owner
        self._services, self._record = services, record
        self._repo: Repo = services.repo
        self._command: OwnCommand = ask.command
        question = replace(
            ask.question,
            parent=ask.question.parent if ask.placed else record.leaf,
            token_count=count_tokens(ask.question.content),
        )
        self._reply = Reply(record, question, emit)
        self.is_stoppable = True

    async def run(self, is_interrupted: Callable[[], bool]) -> Message:
        reply = self._reply
        reply.begin(parts=(CallPart("run", {"command": self._command.line}),))
        self._services.announce()
        saving = asyncio.create_task(reply.keep_saving())
        try:
            ending = await self._run(
                RunningTurn(reply.message.id, reply.tell, is_interrupted=is_interrupted)
            )
        except asyncio.CancelledError:
            ending = Ending("stopped")
        except Exception as error:
            ending = Ending("failed", str(error))
        finally:
            saving.cancel()
        self.is_stoppable = False
        await reply.finish(ending)
        return reply.message

    def summarise_later(self) -> None:
        """No prompt was trimmed, so there is nothing new to summarise."""

    async def _run(self, turn: RunningTurn) -> Ending:
        command, workspace, reply = self._command, self._repo.workspace, self._reply
        consent = consent_for(self._services, self._repo, self._record, turn)
        if command.asks_first and not await self._is_agreed(consent):
            return Ending("stopped", "[not run]")
        if command.is_test and command.asks_first:
            consent.permissions.remember_test(command.line)
        if edits := await asyncio.to_thread(consent.pending):
            reply.notify(f"This runs without the edits that still wait: {listed(edits.paths)}.")
        output, show = Output(), display(self._record, turn)
        try:
            ran = await run_command(workspace, command.line, show, output=output)
        except asyncio.CancelledError:
            # Whoever stops a command that hangs will ask about what it had printed.
            stopped = Printed(new_id(), command.line, ending="Stopped by the user.")
            await self._tell(Ran(stopped, output.plain()))
            raise
        if command.is_test and ran.status not in _NO_SUCH_PROGRAM:
            consent.permissions.remember_test(command.line)
        await self._tell(ran)
        return Ending("done")

    async def _tell(self, ran: Ran) -> None:
        self.is_stoppable = False
        reply, outputs = self._reply, self._record.activity.outputs
        result = await asyncio.to_thread(report, self._repo.workspace, ran, outputs, OUTPUT_TOKENS)
        outcome, _, output = result.text.partition("\n")
        done = replace(
            reply.message,
            content="\n\n".join([outcome, fence(f"{output}\n")]),
            parts=(*reply.message.parts, ResultPart(result.title, result.failed)),
        )
        reply.tell(Lookup(result.title, done), done)

    async def _is_agreed(self, consent: Consent) -> bool:
        line, name = self._command.line, "/test" if self._command.is_test else "/run"
        if consent.approve is None:
            raise ChatcoreError(f"Nobody can be asked first. To run it, say: {name} {line}")
        return (await consent.approve(Request(line, is_test=self._command.is_test))).allowed
