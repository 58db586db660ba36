"""Plain lines that both the prompt and scripts show."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable

from chatcore.chat.events import Progress, Retry
from chatcore.edits import FileChange, Proposal
from chatcore.history.messages import Source

CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
"""What can move the cursor, command a terminal or reorder a line, as a regex's character set."""

_BAR_WIDTH = 20
_LISTED_FILES = 5
_UNPRINTABLE = re.compile(
    rf"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[{CONTROLS}]"
)


def printable(text: str) -> str:
    """`text` without escape sequences. One that is split or malformed still loses its ESC."""
    return _UNPRINTABLE.sub("", text)


def progress_line(progress: Progress) -> str:
    if progress.fraction is None:
        return progress.label
    bar = "#" * int(progress.fraction * _BAR_WIDTH)
    return f"[{bar:.<{_BAR_WIDTH}}] {progress.fraction:4.0%} {progress.label}"


def retry_line(retry: Retry, seconds: float) -> str:
    wait = math.ceil(seconds)
    return f"Trying again in {wait} s (attempt {retry.attempt} of {retry.attempts})"


def sources_line(sources: Iterable[Source]) -> str:
    """Each file once, best first, at its best lines."""
    by_path = defaultdict(list)
    for source in sources:
        by_path[source.path].append(source)
    places = [
        f"{best.path}:{best.start}-{best.end}" + (f" (+{len(others)})" if others else "")
        for best, *others in by_path.values()
    ]
    rest = len(places) - _LISTED_FILES
    more = f" and {rest} more (/files)" if rest > 0 else ""
    return f"Sources: {', '.join(places[:_LISTED_FILES])}{more}"


def file_line(file: FileChange) -> str:
    if file.state == "failed":
        return f"{file.label}: cannot be applied"
    kind = "" if file.kind == "change" else f" ({file.kind})"
    state = "" if file.undecided else f", {file.state}"
    return f"{file.label}{kind}: +{file.added} -{file.removed}{state}"


def decision_line(proposal: Proposal) -> str:
    """The commands that decide on what is still open, if anything is."""
    states = {file.state for file in proposal.files}
    if "failed" not in states:
        one = "; add a path for one file" if len(proposal.files) > 1 else ""
        accept = f"/accept writes the edits and /reject discards them{one}."
        return f"{proposal.title} {accept}" if "pending" in states else ""
    others = " /accept PATH writes one of the other files." if "pending" in states else ""
    return f"Nothing is written. /fix has the model redo the edits that failed.{others}"
