"""Secrets that their position gives away: in an address, a command or a column of a table."""

from collections.abc import Iterator

from chatcore.workspace.secret_formats import Span, compiled, occurrences
from chatcore.workspace.secret_looks import Look, look_of
from chatcore.workspace.secret_names import Hint, Name

_VALUE = r"""["']?([^\s"']+)"""
_AFTER_A_USER = (
    ("://", r"""://[^\s:/"'`]{0,128}+:(?!(?:postgres|root|guest)@)([^\s/"'`,]{1,256})@[\w\[$]"""),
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
_LONGEST_ROW = 2_000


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


def column_under(text: str, name: Name) -> Iterator[tuple[int, int]]:
    """The cells below a name that heads a column, as in CSV or a Markdown table."""
    end = compiled(r"""["*]{0,2}(?:([,;\t])(?=["\w])| *(\|)|\r?\n)""").match(text, name.end)
    if name.hint < Hint.TOKEN or not end:
        return
    start = text.rfind("\n", max(name.start - _LONGEST_ROW, 0), name.start) + 1
    before = text[max(start, name.start - _LONGEST_ROW) : name.start]
    sign = end[1] or end[2] or before.rstrip('"')[-1:]
    row = compiled(rf"([^\r\n]{{1,{_LONGEST_ROW}}})(?:\r?\n|\Z)")
    heading = row.match(text, start)
    if not (heading and sign and sign in ",;\t|"):
        return
    if not compiled(r"""\ufeff?[\w"|][\w"*|,;\t -]*(?<![,;])""").fullmatch(heading[1]):
        return
    column, at = before.count(sign), heading.end()
    while (line := row.match(text, at)) and line[1].count(sign) == heading[1].count(sign):
        cells = line[1].split(sign)
        value = cells[column].strip(' "`')
        if look_of(value) >= Look.CHOSEN:
            first = text.index(value, at + len(sign.join(cells[:column])))
            yield first, first + len(value)
        at = line.end()
