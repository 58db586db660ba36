"""The lines that delete or rename a file."""

import re

from chatcore.edits.edit import Edit
from chatcore.edits.names import undecorated

# Without stars or capitals, "Delete file: a.py" is as likely a step in a plan.
_COMMAND = re.compile(r"\s*(?:\*\*\* ?(?i:(delete|rename) file)|(DELETE|RENAME) FILE): (.{1,900})$")
_ARROW = re.compile(r" (?:->|=>|→|to) ")


def file_command(line: str) -> Edit | None:
    if not (command := _COMMAND.match(line)):
        return None
    rest = command[3].rstrip("* ")
    if (command[1] or command[2]).lower() == "delete":
        return Edit(undecorated(rest), kind="delete")
    names = [undecorated(name) for name in _ARROW.split(rest)]
    if len(names) != 2 or not all(names):
        return Edit(names[0], problem="A rename needs two paths: old -> new.")
    return Edit(names[0], kind="rename", new_path=names[1])
