"""Markdown as HTML that is safe to show: no raw HTML, no images, no script links.

No block's HTML depends on another's, nor a list item's or table row's on its neighbours. That is
what lets `streaming` render each of them once.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from markdown_it.token import Token

from chatcore.markdown import is_closed, is_fence, new_parser, normalise, parse, rows_of, siblings
from chatcore.web.highlight import WHOLE_TEXT_LIMIT, highlight, highlight_line

MAX_RENDERED_CHARACTERS = 500_000
"""A longer message is shown as plain text."""
MAX_NESTING = 100
"""Levels of quotes, or twice those of lists. Deeper ones are shown as text."""

PARSER = new_parser()
PARSER.options["maxNesting"] = MAX_NESTING + 2
_WEB_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)
_LINKABLE = re.compile(
    r"(?P<url>https?://[^\s<>\"'`]*[^\s<>\"'`.,;:!?)\]}])"
    r"|(?<![\w./@-])(?P<path>[\w./@-]{0,200}"
    r"(?:\w\.(?!(?:com|org|net|io|dev|local):)[A-Za-z]\w{0,9}|Makefile|Dockerfile))"
    r":(?P<start>\d{1,7})(?:[-–](?P<end>\d{1,7}))?(?!\d)"
)
_FILE_TARGET = re.compile(r"(?P<path>[^:#?]+)(?:(?::|#L)(?P<start>\d+)(?:-L?(?P<end>\d+))?)?")
_TYPED_FENCE = re.compile(
    r"^(`{3,})([^`\n]*)\n(.*?)(?:\n\1[ \t]*$\n?|\Z)", re.MULTILINE | re.DOTALL
)


@dataclass(frozen=True)
class Block:
    """One top-level element. The rows of a list, table or code block are its `.rows` children."""

    opening: str
    rows: Sequence[str] = ()
    closing: str = ""

    @property
    def html(self) -> str:
        return self.opening + "".join(self.rows) + self.closing


def _web_link(address: str) -> str:
    return f'<a href="{escape(address)}" target="_blank" rel="noopener noreferrer">'


def _file_link(match: re.Match[str]) -> str:
    start = match["start"] or ""
    return (
        f'<a href="#" data-path="{escape(match["path"])}" data-start="{start}"'
        f' data-end="{match["end"] or start}">'
    )


def _linked(text: str) -> str:
    """Escape `text`, and make links of web addresses and of `path:line`."""
    pieces, position = [], 0
    for match in _LINKABLE.finditer(text) if ":" in text else ():
        link = _web_link(match["url"]) if match["url"] else _file_link(match)
        pieces += [escape(text[position : match.start()], False), link, escape(match[0]), "</a>"]
        position = match.end()
    return "".join(pieces) + escape(text[position:], False)


def _inline(tokens: Sequence[Token]) -> str:
    pieces, in_link = [], False
    for token in tokens:
        if token.type in ("text", "code_inline"):
            text = escape(token.content, False) if in_link else _linked(token.content)
            pieces.append(text if token.type == "text" else f"<code>{text}</code>")
        elif token.type == "link_open":
            pieces.append(_link(str(token.attrs["href"])))
            in_link = True
        elif token.type in ("softbreak", "hardbreak"):
            pieces.append("<br>")
        else:
            in_link = in_link and token.type != "link_close"
            pieces.append(f"<{token.tag}>" if token.nesting > 0 else f"</{token.tag}>")
    return "".join(pieces)


def _link(target: str) -> str:
    if _WEB_ADDRESS.match(target):
        return _web_link(target)
    match = _FILE_TARGET.fullmatch(PARSER.normalizeLinkText(target))
    return _file_link(match) if match else "<a>"


def code_row(html: str) -> str:
    return f'<span class="line">{html}\n</span>'


def code_block(
    code: str, info: str, *, finished: bool = True, first_rows: Sequence[str] = ()
) -> Block:
    """`code` ends with a newline, unless it is empty. `first_rows` were made while it was open."""
    language = language_of(info)
    if finished and 0 < len(code) <= WHOLE_TEXT_LIMIT:
        rows = [code_row(line) for line in highlight(code.removesuffix("\n"), language)]
    else:
        rest = code.split("\n")[len(first_rows) : -1]
        rows = [*first_rows, *(code_row(highlight_line(line, language)) for line in rest)]
    diagram = ""
    if finished and language.lower() == "mermaid":
        diagram = f'<mermaid-diagram data-source="{escape(code)}"></mermaid-diagram>'
    return Block(
        f'<div class="code" dir="ltr"><div class="code-head"><span>{escape(language)}</span>'
        '<button type="button" class="copy-code" aria-label="Copy code"></button></div>'
        f'{diagram}<pre tabindex="0"><code class="rows">',
        rows,
        "</code></pre></div>",
    )


def language_of(info: str) -> str:
    return "".join(info.split()[:1])


def _tag(token: Token) -> str:
    if token.type == "inline":
        return _inline(token.children or ())
    if token.type in ("fence", "code_block"):
        finished = not is_fence(token) or is_closed(token)
        return code_block(token.content, token.info, finished=finished).html
    if token.type == "table_open":
        return '<div class="table" tabindex="0"><table>'
    if token.type == "table_close":
        return "</table></div>"
    if token.nesting < 0:
        return f"</{token.tag}>"
    attributes = "".join(f' {name}="{escape(str(value))}"' for name, value in token.attrs.items())
    direction = ' dir="auto"' if token.level == 0 else ""
    return f"<{token.tag}{attributes}{direction}>"


def _html(tokens: Sequence[Token]) -> str:
    return "".join(map(_tag, tokens))


def block(element: Sequence[Token]) -> Block:
    first = element[0]
    if is_fence(first):
        return code_block(first.content, first.info, finished=is_closed(first))
    rows = [_html(row) for row in rows_of(element)]
    if first.type == "table_open":
        head = _html([first, *siblings(element[1:-1])[0]])
        return Block(f'{head}<tbody class="rows">', rows, f"</tbody>{_tag(element[-1])}")
    if rows:
        return Block(f'{_tag(first)[:-1]} class="rows">', rows, _tag(element[-1]))
    return Block(_html(element))


def _as_typed(text: str) -> str:
    return f'<p class="typed" dir="auto">{_linked(text)}</p>'


def render(text: str) -> str:
    """A model's reply."""
    if len(text) > MAX_RENDERED_CHARACTERS:
        return _as_typed(normalise(text))
    return "".join(block(element).html for element in parse(PARSER, normalise(text)))


def render_typed(text: str) -> str:
    """What a person typed: exactly as typed, but for fenced code."""
    parts = _TYPED_FENCE.split(normalise(text))
    pieces = []
    for index in range(0, len(parts), 4):
        if words := parts[index].strip("\n"):
            pieces.append(_as_typed(words))
        if index + 1 < len(parts):
            pieces.append(code_block(parts[index + 3] + "\n", parts[index + 2]).html)
    return "".join(pieces)
