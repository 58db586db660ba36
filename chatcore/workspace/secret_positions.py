"""Secrets that their position gives away: in an address, a command or a column of a table."""

import re
from collections.abc import Iterable, Iterator

from chatcore.workspace.secret_formats import Span, compiled, occurrences
from chatcore.workspace.secret_looks import Look, look_of
from chatcore.workspace.secret_names import Hint, Name, telling_names

_VALUE = r"""["']?([^\s"']+)"""
_WELL_KNOWN = "(?:postgres|root|guest|(?<=scott:)tiger)"
"""The passwords that databases and their manuals come with."""
_AFTER_A_USER = (
    ("://", rf"""://[^\s:/"'`]{{0,128}}+:(?!{_WELL_KNOWN}@)([^\s/"'`,]{{1,256}})@[\w\[$]"""),
    ("-u ", r"""-u ["']?[\w.@-]+:(?!\d+\b)([^\s"']+)"""),
    ("--user", r"""--user[ =]["']?[\w.@-]+:(?!\d+\b)([^\s"']+)"""),
    ("mysql", rf"mysql\w* [^\n]{{0,100}}?(?<= )-p{_VALUE}"),
)
"""How each place begins, and its pattern. Whatever stands there is a password."""
_LIKELY = (
    ("://", r"://([\w-]{20,256}):?@\w", Look.RANDOM),
    ("-cli ", rf"-cli [^\n]{{0,100}}?(?<= )-a {_VALUE}", Look.CHOSEN),
    ("IDENTIFIED BY ", r"""IDENTIFIED BY ([^\s"';]+)""", Look.CHOSEN),
    *(
        (flag, rf"""{flag}[^\n|;]{{1,100}}? -[pPw] ["']?([^\s"'/:]+)(?![^\s"'])""", Look.STRONG)
        for flag in (" -u ", " -U ", " -D ", " --user")
    ),
)
"""Places that hold a secret if the value looks that much like one."""
_LONGEST_HEADING = 300
_HEADING = rf"""\ufeff?[\w"|][\w"*|,;\t -]{{0,{_LONGEST_HEADING}}}+(?=\r?\n)"""


def sign_ins(text: str) -> Iterator[Span]:
    """The password beside a user's name in an address or a command."""
    found = [
        compiled(pattern).match(text, at)
        for start, pattern in _AFTER_A_USER
        for at in occurrences(text, start)
    ]
    found += [
        compiled(r"""\w:([^\s:"'`]+)@tcp\($""").search(text, max(at - 100, 0), at + 5)
        for at in occurrences(text, "@tcp(")
    ]
    for password in filter(None, found):
        if look_of(password[1]) or compiled(r"[a-z\d]{4,5}(?<!pass)").fullmatch(password[1]):
            yield Span(*password.span(1), "Password")
    for start, pattern, least in _LIKELY:
        for at in occurrences(text, start):
            if (value := compiled(pattern).match(text, at)) and look_of(value[1]) >= least:
                yield Span(*value.span(1), "Password")


def in_columns(text: str, names: Iterable[Name]) -> Iterator[Span]:
    """The cells below a name that heads a column, as in CSV or a Markdown table."""
    read_until = 0
    for name in names:
        if name.hint < Hint.TOKEN or name.start < read_until:
            continue
        start = text.rfind("\n", max(name.start - _LONGEST_HEADING, 0), name.start) + 1
        heading = compiled(_HEADING).match(text, start)
        if not heading or heading.end() < name.end:
            continue
        sign = max(",;\t|", key=heading[0].count)
        titles = _cells(heading, sign)
        columns = [at for at, span in enumerate(titles) if _is_telling(text[slice(*span)])]
        rows = compiled(r"(?m)^[ \t]*+\S[^\r\n]*").finditer(text, heading.end())
        for row in rows if columns and titles[1:] else ():
            cells = _cells(row, sign)
            # A reply that is streaming, or was stopped, can end in the middle of a row.
            is_unfinished = row.end() == len(text) and len(cells) < len(titles)
            if len(cells) != len(titles) and not is_unfinished:
                break
            read_until = row.end()
            for first, last in (cells[column] for column in columns if column < len(cells)):
                if look_of(value := text[first:last].strip(' "`')) >= Look.CHOSEN:
                    at = text.index(value, first)
                    yield Span(at, at + len(value), "Password")


def _is_telling(title: str) -> bool:
    """Whether it ends with a word for a secret, as "Admin password" does."""
    words = title.strip(' "*')
    names = telling_names(words)
    return any(name.hint >= Hint.TOKEN and name.end == len(words) for name in names)


def _cells(row: re.Match[str], sign: str) -> list[tuple[int, int]]:
    cell = compiled(rf"""(?:^|[{sign}])( *"[^"]*" *(?![^{sign}])|[^{sign}]*)""")
    spans = (found.span(1) for found in cell.finditer(row[0]))
    return [(row.start() + start, row.start() + end) for start, end in spans]
