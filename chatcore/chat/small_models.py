"""A turn as a model of a few billion parameters can manage it."""

from collections.abc import Sequence

from msgspec.structs import replace

from chatcore.history.messages import Intent
from chatcore.prompt.draft import Setup
from chatcore.prompt.unasked import Code
from chatcore.tools.registry import Action

MAX_STEPS = 4
"""By then it is going round in circles."""

_TOOLS = ("search", "read_file")
"""Each further tool costs seconds of reading, and makes a needless call likelier."""
_TELLING_CHARACTERS, _TIMES = 200, 3


def setups(bare: Setup, actions: Sequence[Action], intent: Intent) -> list[Setup]:
    """It writes an edit as plain code, which goes wrong far less often than inside JSON."""
    tools = tuple(action.tool for action in actions if action.tool.name in _TOOLS)
    return [replace(bare, tools=tools), bare] if tools and intent != "edit" else [bare]


def focused(code: Code, intent: Intent) -> Code:
    """Beside a file that the user named, other code only gets mixed into the answer."""
    asked, found = code.asked, () if code.asked else code.found
    if intent == "edit":
        # It rewrites code in the form in which it was shown, line numbers included.
        asked, found = ([replace(s, is_numbered=False) for s in each] for each in (asked, found))
    return replace(code, asked=asked, found=found)


def before_it_loops(text: str) -> str | None:
    """The paragraphs before the model began to repeat itself. None unless it has."""
    tail = text[-_TELLING_CHARACTERS:]
    if len(text) < _TELLING_CHARACTERS * _TIMES or text.count(tail) < _TIMES:
        return None
    period = len(text) - len(tail) - text.rfind(tail, 0, -1)
    # Code may well have the same lines in several places, but not end to end.
    if not text.endswith(text[-period:] * 2):
        return None
    while text.endswith(text[-period:] * 2):
        text = text[:-period]
    kept = text
    while "\n\n" in kept:
        kept = kept.rpartition("\n\n")[0]
        if kept.count("```") % 2 == 0:
            return kept
    return text.partition("```")[0]
