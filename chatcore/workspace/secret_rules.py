"""What a secret looks like. Each finder yields spans, in time linear in the text."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int
    kind: str


class _Format(NamedTuple):
    kind: str
    prefixes: str
    """How its keys begin, with spaces between."""
    rule: str
    """A detect-secrets plugin as `module:Class`, or a pattern for what follows the prefix."""


_FORMATS = (
    _Format("AWS key", "AKIA ASIA ABIA ACCA", "aws:AWSKeyDetector"),
    _Format("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", "github_token:GitHubTokenDetector"),
    _Format("GitLab token", "glpat- gldt- glrt- glptt-", "gitlab_token:GitLabTokenDetector"),
    _Format("Slack token", "xoxa- xoxb- xoxp- xoxr- xoxs-", "slack:SlackDetector"),
    _Format("Slack webhook", "https://hooks.slack.com/", "slack:SlackDetector"),
    _Format("Stripe key", "sk_live_ rk_live_", "stripe:StripeDetector"),
    _Format("SendGrid key", "SG.", "sendgrid:SendGridDetector"),
    _Format("PyPI token", "pypi-AgE", "pypi_token:PypiTokenDetector"),
    _Format("Square secret", "sq0csp-", "square_oauth:SquareOAuthDetector"),
    _Format("Artifactory token", "AKCp", "artifactory:ArtifactoryDetector"),
    _Format("JSON web token", "eyJ", "jwt:JwtTokenDetector"),
    # Formats that detect-secrets has no rule for, or only one for keys of an older make.
    _Format("Anthropic key", "sk-ant-", r"[\w-]{32}"),
    _Format("OpenRouter key", "sk-or-", r"[\w-]{32}"),
    _Format("OpenAI key", "sk-proj- sk-svcacct- sk-admin-", r"[\w-]{20}"),
    _Format("API key", "sk- gsk_ xai- pplx- hf_ r8_ npm_ dckr_pat_", r"[A-Za-z0-9]{27}"),
    _Format("API key", "dop_v1_ shpat_ shpss_ lin_api_ ntn_ sbp_ glsa_", r"[A-Za-z0-9]{32}"),
    _Format("GitHub token", "github_pat_", r"\w{36}"),
    _Format("Google key", "AIza", r"[\w-]{35}"),
    _Format("Google secret", "GOCSPX- ya29.", r"[\w-]{24}"),
    _Format("Slack token", "xapp- xoxe- xoxc- xoxb- xoxp-", r"\d[\w-]{20}"),
    _Format("Stripe key", "sk_test_ rk_test_ whsec_", r"[A-Za-z0-9]{24}"),
    _Format("Vault token", "hvs.", r"[\w-]{24}"),
    _Format("Private key", "AGE-SECRET-KEY-", r"\w{50}"),
    _Format("Discord webhook", "https://discord.com/api/webhooks/", r"\d+/[\w-]{40}"),
)
_PREFIXES = [(prefix, form) for form in _FORMATS for prefix in form.prefixes.split()]
# Some of the scanner's patterns backtrack, so they see one word, and no more of it than this.
_LONGEST_WORD = 4096

_NAME_WORDS = ("key", "secret", "token", "pass", "pwd", "credential", "auth")
_SECRET_NAME = (
    r"(?:(?:api|access|account|secret|private|auth|signing|encryption|master|license|app|client)"
    r"[_.-]?key(?:_base)?|secret|token|pass(?:word|wd|phrase)|[_.-](?:pass|pwd|auth)|credentials?)$"
)
_ASSIGNED = (
    r"""\w{0,12}+["'`\]]{0,2}(?:: ?&?(?:str|string|String))?[ \t]{0,40}+(?P<sign>:=|=>|=|:|>)"""
    r"""[ \t]{0,40}+(?:[bru]?(?P<quote>["'`])"""
    r"""(?P<quoted>(?:(?!(?P=quote))[^\n]){6,512}+)(?P=quote)"""
    r"""|(?P<bare>[^\s"'`,;<\\]{6,512}+))"""
)
_PLACEHOLDER = (
    r"(?i)example|your[_ -]|change[_-]?(?:me|this)|placeholder|dummy|redacted|x{5}|\*{3}|\.{3}|…"
    r"|\$\{|\$\(|\{\{|%\(|%s|^[$%<{\[(@#:/~.]\D*$|^\$[A-Z_]\w*$|\{\w*\}|://"
)

_pattern = cache(re.compile)


def _occurrences(text: str, word: str) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        yield at
        at = text.find(word, at + len(word))


@cache
def _plugin_patterns(rule: str) -> tuple[re.Pattern[str], ...]:
    module, name = rule.split(":")
    return tuple(getattr(import_module(f"detect_secrets.plugins.{module}"), name)().denylist)


def _fits(form: _Format, prefix: str, word: str) -> bool:
    if len(word) < 20 or len(set(word[len(prefix) :])) < 6:
        return False
    if ":" in form.rule:
        return any(rule.match(word) for rule in _plugin_patterns(form.rule))
    return bool(_pattern(form.rule).match(word, len(prefix)))


def known_keys(text: str) -> Iterator[Span]:
    """Keys that give their issuer away by how they begin."""
    for prefix, form in _PREFIXES:
        end = 0
        for at in _occurrences(text, prefix):
            # An escape such as \n or %20 ends a word too.
            if at < end or not _pattern(r"(?<![A-Za-z0-9])|(?<=\\\w)|(?<=%\w\w)").match(text, at):
                continue
            rest = r"[\w/-]*" if "/" in prefix else r"[\w-]*(?:\.[\w-]{6,})*"
            end = _pattern(rest, re.ASCII).match(text, at + len(prefix)).end()  # type: ignore[union-attr]
            if _fits(form, prefix, text[at : min(end, at + _LONGEST_WORD)]):
                yield Span(at, end, form.kind)


def private_keys(text: str) -> Iterator[Span]:
    """The body of a PEM block, also when it is quoted, indented, commented or cut short."""
    end = 0
    for at in _occurrences(text, "PRIVATE KEY"):
        header = _pattern(r"PRIVATE KEY(?: BLOCK)?-{4,5}").match(text, at)
        if at < end or not header or "BEGIN " not in text[max(at - 24, 0) : at]:
            continue
        end = header.end()
        # Key material, with no more between its runs than quoting or a header line takes.
        runs = _pattern(r"(?s)(?:(?!-----).){0,120}?((?<![\\])[A-Za-z0-9+/]{40,}+=*)")
        last = _pattern(
            r"(?:\\[rn]|[^A-Za-z0-9]){1,80}?([A-Za-z0-9+/=]{2,40})(?=\W*(?:\\n\W*)?-----END)"
        )
        while run := runs.match(text, end) or (end > header.end() and last.match(text, end)):
            end = run.end()
            yield Span(*run.span(1), "Private key")


def url_passwords(text: str) -> Iterator[Span]:
    if "://" not in text:
        return
    for url in _pattern(r"""://[^\s:/@"'`]{0,128}+:([^\s/"'`]{1,256})@[\w\[$]""").finditer(text):
        stand_in = _pattern(r"(?i)pass(?:word|wd)?|pwd?|secret").fullmatch(url[1])
        if not stand_in and not _pattern(_PLACEHOLDER).search(url[1]):
            yield Span(*url.span(1), "Password")


def bearer_tokens(text: str) -> Iterator[Span]:
    for scheme in ("Bearer ", "Basic "):
        for at in _occurrences(text, scheme):
            token = _pattern(r"[\w.~+/-]{16,}=*").match(text, at + len(scheme))
            if token and _looks_random(token[0]):
                yield Span(*token.span(), "Token")


def _looks_random(value: str) -> bool:
    """Whether letters, capitals and digits alternate as they do not in words and names."""
    pieces = _pattern(r"[A-Z]?[a-z]+|[A-Z]+|\d+").findall(value)
    letters = sum(map(len, pieces))
    return (len(pieces) >= 5 and letters / len(pieces) < 3.2 and not value.islower()) or (
        len(_pattern(r"\d[a-z]|[a-z]\d").findall(value)) >= 3
    )


def _is_secret_value(name: str, assignment: re.Match[str], whole_line: bool) -> bool:
    value = assignment["quoted"] or assignment["bare"]
    if _pattern(_PLACEHOLDER).search(value) or " " in value or not value.isascii():
        return False
    if assignment["bare"] and _pattern(
        r"[\w.:>&*!-]*[(\[{]|[A-Za-z_]\w*(?:(?:\.|->)\w+)+\W*$"
    ).match(value):
        return False
    if not _pattern(_SECRET_NAME, re.IGNORECASE).search(name):
        return (
            len(value) >= 20
            and name.upper() == name
            and name.endswith("_KEY")
            and _looks_random(value)
        )
    has_digit = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    if assignment["quoted"]:
        return has_digit or _looks_random(value)
    if whole_line and name.isupper() and assignment.start("bare") == assignment.start("sign") + 1:
        return True
    return _looks_random(value) or (has_digit and whole_line and assignment["sign"] == ":")


def assignments(text: str) -> Iterator[Span]:
    """Literal values that are given to names such as API_KEY or password."""
    # Unlike str.lower, this keeps every offset.
    lowered = text.encode("ascii", "replace").lower().decode()
    for word in _NAME_WORDS:
        for at in _occurrences(lowered, word):
            found = _pattern(_ASSIGNED).match(text, at + len(word))
            if not found:
                continue
            before = _pattern(r"[\w.-]*").match(text[max(at - 40, 0) : at][::-1])[0][::-1]  # type: ignore[index]
            name = before + _pattern(r"\w*").match(text, at)[0]  # type: ignore[index]
            whole_line = text[found.end() : found.end() + 1] in "\r\n"
            if _is_secret_value(name, found, whole_line):
                kind = "Password" if word in ("pass", "pwd") else "Secret"
                yield Span(*found.span("quoted" if found["quoted"] else "bare"), kind)


FINDERS = (private_keys, known_keys, url_passwords, bearer_tokens, assignments)
