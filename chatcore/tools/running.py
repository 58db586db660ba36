"""The tool that runs a command, and what the model is told of the run."""

import asyncio
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from chatcore.errors import SettingError
from chatcore.history.messages import Attachment
from chatcore.tokens import count_tokens, tail
from chatcore.tools.approval import Consent, Refused
from chatcore.tools.calls import Call, tool
from chatcore.tools.masking import masked_output
from chatcore.tools.permissions import Permissions
from chatcore.tools.registry import Action, Result
from chatcore.tools.shell import TIME_LIMIT_SECONDS, Printed, Ran, check_command, run_command
from chatcore.workspace.files import Workspace
from chatcore.workspace.long_text import shortened
from chatcore.workspace.secrets import mask

OUTPUT_TOKENS = 4_000
KEPT_OUTPUTS = 10

_NAMED_FILES = 20
_TITLED = 76
_RUN = tool(
    "run",
    f"Run a {'cmd' if os.name == 'nt' else 'shell'} command at the repo's root, such as the tests. "
    "The user is asked first, and a yes also writes your edits, so call it in the same step as "
    "the edits that it checks. "
    f"No input; {TIME_LIMIT_SECONDS // 60} minutes at most. "
    "Long output is cut for you, so prefer one plain command without pipes.",
    "command",
    command=str,
)


def told_of_commands(root: Path, allow_run: Sequence[str], *, standing: bool) -> str:
    """Spares the model a search for the test command, and the user a question."""
    try:
        allowed = Permissions(root).read()
    except SettingError:
        # The first command reports it.
        return ""
    told = f" The user runs the tests with `{allowed.test}`." if allowed.test else ""
    permitted = dict.fromkeys([*allow_run, *(allowed.commands if standing else ())])
    if starts := [f"`{words}`" for words in permitted]:
        told += f" They have allowed plain commands that begin with {listed(starts)}."
    return told


def run_action(
    workspace: Workspace,
    consent: Consent,
    outputs: list[Attachment],
    show: Callable[[Printed], None],
) -> Action:
    """Output that had to be cut is added to `outputs`, where the reading tools find it."""

    async def run(arguments: dict[str, Any], tokens: int) -> Result:
        command = Call(arguments, tokens).text("command", required=True).strip()
        check_command(command)
        try:
            written = await consent.to_run(command)
        except Refused as refusal:
            return Result(f"Did not run {command}", mask(str(refusal)).text, failed=True)
        ran = await run_command(workspace, command, show)
        preface = f"Written first: {listed(written)}.\n" if written else ""
        return await asyncio.to_thread(report, workspace, ran, outputs, tokens, preface)

    return Action(_RUN, run, only_reads=False, checks_edits=True)


def report(
    workspace: Workspace, ran: Ran, outputs: list[Attachment], tokens: int, preface: str = ""
) -> Result:
    last, name = ran.last, f"output-{ran.last.id[:6]}.log"
    # Masked whole, since a cut can part a secret from what gives it away.
    masked = masked_output(workspace.root, ran.text, name)
    heading = preface + outcome(last)
    text, room = masked.text, min(tokens, OUTPUT_TOKENS) - count_tokens(heading) - 40
    if len(text) > 32 * room or count_tokens(text) > room:
        note = keep_output(outputs, name, text)
        # Test runners put their summary last, and it must come whole.
        end = tail(text, room // 4).partition("\n")[2]
        text = f"{shortened(text.removesuffix(end), '', room - count_tokens(end))}\n{end}\n{note}"
    shown = last.command if len(last.command) <= _TITLED else f"{last.command[: _TITLED - 1]}…"
    title = f"Ran {shown}: {last.ending[0].lower()}{last.ending[1:-1]}"
    text = f"{heading}\n{text or 'It printed nothing.'}"
    return Result(title, text, held_back=masked.held_back, failed=last.failed)


def keep_output(outputs: list[Attachment], name: str, text: str) -> str:
    """Returns the note that tells the model how to read it."""
    outputs[:] = [*outputs[1 - KEPT_OUTPUTS :], Attachment(name, text)]
    lines = text.count("\n") + 1
    return f"… cut: read_file or search {name} for all {lines:,} lines."


def outcome(last: Printed) -> str:
    return last.ending + (f" Files changed: {listed(last.changed)}." if last.changed else "")


def listed(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _NAMED_FILES:,} more" if len(paths) > _NAMED_FILES else ""
    return ", ".join(paths[:_NAMED_FILES]) + more
