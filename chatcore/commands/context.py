"""Commands that show or steer what goes into the prompt."""

from msgspec.structs import asdict

from chatcore.chat.events import ending_note
from chatcore.chat.pins import drop_files, pin_files, repo_of
from chatcore.chat.report import ContextReport, PinnedFile, context_report
from chatcore.commands.attachments import attached_rows
from chatcore.commands.call import Call, CommandError, Outcome, columns, number_in
from chatcore.history.messages import Message, title_from

_HISTORY_LENGTH = 20
_NAMED_FILES = 10


def show(call: Call) -> Outcome:
    report = context_report(call.session, call.actor)
    usage, rate = report.usage, report.cache_hit_rate
    rows = [
        ("Tokens", f"{report.tokens:,}/{report.limit:,} ({report.tokens / report.limit:.0%})"),
        *((f"  {name}", f"{tokens:,}") for name, tokens in asdict(report.parts).items()),
        ("  free", f"{max(report.limit - report.tokens, 0):,}"),
        ("Messages", f"{report.sent:,} sent of {report.stored:,} (limit {report.max_messages:,})"),
        ("Oldest sent", title_from(report.oldest.content) if report.oldest else ""),
        ("Spent", f"{usage.prompt_tokens:,} tokens in, {usage.completion_tokens:,} out"),
        ("Cache hits", "" if rate is None else f"{rate:.0%}"),
        ("Cost", "" if usage.cost is None else f"${usage.cost:.4f}"),
        (
            "Files refreshed",
            report.refreshed and f"{report.refreshed[:19].replace('T', ' ')} UTC",
        ),
        ("Held back", "; ".join(report.held_back)),
    ]
    return Outcome("\n".join([columns([row for row in rows if row[1]]), *report.notices]))


def history(call: Call) -> Outcome:
    messages = call.session.messages
    count = number_in(call.argument, 100_000, "The count") if call.argument else _HISTORY_LENGTH
    rows = [
        (
            f"{number:>{len(str(len(messages)))}} {message.author or message.role}",
            ("[pinned] " if message.pinned else "") + _opening(message, call),
        )
        for number, message in enumerate(messages[-count:], max(len(messages) - count, 0) + 1)
    ]
    return Outcome(columns(rows) or "No messages yet.")


def _opening(message: Message, call: Call) -> str:
    # An error names the model's address, and quotes its provider.
    ending = ending_note(message) if call.actor.is_owner else f"[{message.status}]"
    return title_from(message.content) or ending


def prompt(call: Call) -> Outcome:
    parts = call.session.prompt_of(_numbered(call).id, call.actor)
    if not parts:
        raise CommandError("No prompt is kept for that message: only for answers written here.")
    return Outcome("\n\n".join(f"── {part['role']} ──\n{part['content']}" for part in parts))


def files(call: Call) -> Outcome:
    report = context_report(call.session, call.actor)
    rows = attached_rows(call.core.trays.of(call.session.id, call.actor)) + _pinned_rows(report)
    rows += [(f"{s.path}:{s.start}-{s.end}", s.reason) for s in report.gathered]
    rows += [(path, "dropped") for path in call.session.state.dropped_files]
    listing = columns(rows) or "No files yet. Ask about the code, or pin one with /add."
    return Outcome("\n".join([listing, *report.notices]))


def add(call: Call) -> Outcome:
    paths = pin_files(call.session, call.argument, call.actor)
    report = context_report(call.session, call.actor)
    rows = [row for row in _pinned_rows(report) if row[0] in paths]
    return Outcome("\n".join([columns(rows), *report.notices]).strip())


def drop(call: Call) -> Outcome:
    if call.core.trays.remove(call.session.id, call.actor, call.argument):
        call.core.announce()
        return Outcome(f"Dropped the attachment {call.argument}")
    paths = drop_files(call.session, call.argument, call.actor)
    named = f"{len(paths):,} files" if len(paths) > _NAMED_FILES else ", ".join(paths)
    return Outcome(f"Dropped {named}" if paths else "No file is pinned.")


def pin(call: Call) -> Outcome:
    message = _numbered(call)
    call.session.pin_message(message.id, not message.pinned)
    done = f'{"Unpinned" if message.pinned else "Pinned"} "{title_from(message.content)}"'
    return Outcome("\n".join([done, *context_report(call.session, call.actor).notices]))


def summary(call: Call) -> Outcome:
    if call.argument:
        call.session.set_summary(call.argument)
        return Outcome("Summary replaced.")
    text = context_report(call.session, call.actor).summary
    return Outcome(text or "No summary yet. One is written once turns leave the window.")


def refresh(call: Call) -> Outcome:
    retriever = repo_of(call.session).retriever
    problem = retriever.refresh()
    call.core.announce()
    said = f"Refreshed the index of {retriever.status.total:,} files."
    return Outcome(f"{said} Code is found by its words alone. {problem}" if problem else said)


def _pinned_rows(report: ContextReport) -> list[tuple[str, str]]:
    def state(file: PinnedFile) -> str:
        if not file.tokens:
            return "pinned, but not sent"
        return f"pinned, {file.tokens:,} tokens{', cut' if file.is_cut else ''}"

    return [(file.path, state(file)) for file in report.pinned_files]


def _numbered(call: Call) -> Message:
    """The message with that number in /history, or the last."""
    messages = call.session.messages
    if not messages:
        raise CommandError("No messages yet.")
    if not call.argument:
        return messages[-1]
    return messages[number_in(call.argument, len(messages), "The message") - 1]
