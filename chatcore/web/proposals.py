"""Edits as the page's script draws them. Every `html` here is escaped already."""

from html import escape
from typing import Any

from chatcore.edits import FileChange, Proposal
from chatcore.edits.diff import Line, hunks
from chatcore.web import markup
from chatcore.web.highlight import highlight_line

MAX_DIFF_LINES = 5_000

_FIELDS = ("id", "step", "label", "path", "kind", "state", "added", "removed")


def proposal_view(proposal: Proposal) -> dict[str, Any]:
    return {
        "title": proposal.title,
        "files": [*map(file_view, proposal.files)],
        "retry_request": proposal.retry_request,
    }


def file_outline(change: FileChange) -> dict[str, Any]:
    return {name: getattr(change, name) for name in _FIELDS}


def file_view(change: FileChange) -> dict[str, Any]:
    return file_outline(change) | {
        "html": diff_html(change),
        "problems": [*map(markup.render_typed, change.problems)],
        "warnings": [*map(markup.render_typed, change.warnings)],
    }


def diff_html(change: FileChange) -> str:
    rows = []
    for hunk in hunks(change):
        rows.append(f'<div class="hunk">{escape(hunk.header)}</div>')
        rows += [_diff_row(line, change.path) for line in hunk.lines[:MAX_DIFF_LINES]]
    if (rest := sum(len(hunk.lines) + 1 for hunk in change.diff) - MAX_DIFF_LINES) > 0:
        rows[MAX_DIFF_LINES:] = [f'<div class="hunk">{rest:,} more lines are not shown</div>']
    return "".join(rows)


def _diff_row(line: Line, path: str) -> str:
    return (
        f'<div class="{line.kind}" data-old="{line.old or ""}" data-new="{line.new or ""}">'
        f'<span class="sign">{line.sign}</span>'
        f"<span>{highlight_line(line.text, path, line.marks)}</span></div>"
    )
