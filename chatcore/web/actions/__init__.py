"""Everything that a page's script can ask of the server, by who may ask it.

A viewer's table is the union of some of these. Nothing outside it can be called.
"""

from chatcore.web.actions import (
    attachments,
    context,
    conversations,
    edits,
    files,
    queue,
    reading,
    running,
    settings,
    transfer,
    turns,
)
from chatcore.web.viewer import table

WATCH = table(
    *(reading.earlier, reading.later, reading.open_, reading.ping, reading.status),
    transfer.download,
)
"""For anyone who may see the conversation."""

TAKE_PART = table(
    *(turns.send, turns.stop, queue.withdraw, queue.ask_queued),
    *(attachments.attach, attachments.detach, attachments.tray),
    *(attachments.attachment, attachments.thumbnails),
)
"""For those who may also ask questions in it."""

KEEP_CONVERSATIONS = table(
    *(conversations.conversations, conversations.new, conversations.rename),
    *(conversations.delete, conversations.restore, conversations.search),
    *(conversations.trash, conversations.empty_trash),
    *(turns.retry, turns.revise, turns.switch, turns.complete),
    *(context.context, context.prompt, context.pin_message, context.set_summary),
    *(transfer.begin_upload, transfer.continue_upload, transfer.finish_upload),
    transfer.import_uploaded,
)
"""For those whose tabs show conversations of their own, and no others."""

BROWSE_REPO = table(
    *(files.find_files, files.list_folder, files.read_file, files.starters),
    *(files.check_citations, files.pin_file, files.drop_file, files.undrop_file),
)
"""For those who keep conversations and to whom the repo is open."""

OWNER_ONLY = table(
    *(settings.models, settings.choose_model, settings.set_effort, settings.connect_target),
    context.get_ready,
    *(edits.changes, edits.diffs, edits.accept, edits.reject, edits.undo, edits.bring_back),
    *(running.activity, running.decide),
    conversations.other_folders,
)

ALL_ACTIONS = {**WATCH, **TAKE_PART, **KEEP_CONVERSATIONS, **BROWSE_REPO, **OWNER_ONLY}
