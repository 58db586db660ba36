"""Secrets that their form gives away. Each finder takes time linear in the text."""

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
    _Format("API key", "sk-", r"(?=(?:[^\d.]*\d){4})[\w-]{20}"),
    _Format("GitHub token", "github_pat_", r"\w{36}"),
    _Format("Google key", "AIza", r"[\w-]{35}"),
    _Format("Google secret", "GOCSPX- ya29.", r"[\w-]{24}"),
    _Format("Slack token", "xapp- xoxe- xoxc- xoxb- xoxp-", r"\d[\w-]{20}"),
    _Format("Stripe key", "sk_live_ sk_test_ rk_test_ whsec_", r"[A-Za-z0-9]{16}"),
    _Format("Vault token", "hvs.", r"[\w-]{24}"),
    _Format("Private key", "AGE-SECRET-KEY-", r"\w{50}"),
    _Format("Discord webhook", "https://discord.com/api/webhooks/", r"\d+/[\w-]{40}"),
)
_PREFIXES = [(prefix, form) for form in _FORMATS for prefix in form.prefixes.split()]
KEY_PREFIX = "|".join(re.escape(prefix) for prefix, _ in _PREFIXES)
# An escape such as \n or %20 ends the word before it.
_WORD_START = r"(?<![A-Za-z0-9])|(?<=\\\w)|(?<=%\w\w)"
_KEY_CHARACTERS = bytes(
    ord("w" if re.match(rb"[\w./:-]", bytes([byte])) else " ") for byte in range(256)
)
_SHORTEST_KEY = 20
# Some of the scanner's patterns backtrack, so they see one word, and no more of it than this.
_LONGEST_KEY = 1024

_BASE64 = r"(?:[A-Za-z0-9+/]|\\/)"
# Quotes, comment marks, indentation, escaped line ends and the line numbers of a listing.
_BETWEEN_LINES = r"(?:\\+[rn]|\b[brf](?=[\"'])|(?<=\s)\d{1,6}[:|\t]|[^A-Za-z0-9]){0,200}+"
_KEY_LINE = (
    rf"{_BETWEEN_LINES}(?<!-----)({_BASE64}{{16,}}+=*"
    rf"|{_BASE64}++=*(?=(?:\\+[rn]|\W){{0,200}}?(?:-----END|\Z))|{_BASE64}++=+(?!\S))"
)
# A whole line of key counts even behind words, such as "Proc-Type:" or a log's time and level.
_FAR_LINE = rf"(?s)(?:(?!-----).){{0,200}}?(?<!\\)({_BASE64}{{56,}}+=*)"

compiled = cache(re.compile)
"""Patterns compile on first use: most text never needs most of them."""


def occurrences(text: str, word: str) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        yield at
        at = text.find(word, at + len(word))


@cache
def _scanner_rules(plugin: str) -> tuple[re.Pattern[str], ...]:
    module, name = plugin.split(":")
    return tuple(getattr(import_module(f"detect_secrets.plugins.{module}"), name)().denylist)


def _kind_of(word: str) -> str | None:
    for prefix, form in _PREFIXES:
        if not word.startswith(prefix):
            continue
        if form.rule.endswith("Detector"):
            if any(rule.match(word) for rule in _scanner_rules(form.rule)):
                return form.kind
        elif compiled(form.rule).match(word, len(prefix)):
            return form.kind
    return None


def _long_words(text: str) -> Iterator[tuple[int, int]]:
    """Where a key could be. This passes over most text at the speed of a byte search."""
    shape = text.encode("ascii", "replace").translate(_KEY_CHARACTERS) + b" "
    end = 0
    while (start := shape.find(b"w" * _SHORTEST_KEY, end)) >= 0:
        end = shape.find(b" ", start)
        yield start, end


def known_keys(text: str) -> Iterator[Span]:
    """Keys that name their issuer in how they begin."""
    for at, word_end in _long_words(text):
        while prefix := compiled(KEY_PREFIX).search(text, at, word_end):
            start, at = prefix.span()
            if not compiled(_WORD_START).match(text, start):
                continue
            rest = compiled(r"[\w/-]*" if "/" in prefix[0] else r"[\w-]*(?:\.[\w-]{6,})*")
            end = (rest.match(text, at, word_end) or prefix).end()
            word = text[start : min(end, start + _LONGEST_KEY)]
            if len(word) >= _SHORTEST_KEY and (kind := _kind_of(word)):
                yield Span(start, end, kind)
                at = end
            elif end - start > _LONGEST_KEY:
                at = end


def private_keys(text: str) -> Iterator[Span]:
    """The body of a PEM block, also when it is quoted, indented, commented or cut short."""
    for at in occurrences(text, "PRIVATE KEY"):
        header = compiled(r"PRIVATE KEY(?: BLOCK)?(?:-----| ----)").match(text, at)
        if not header or "BEGIN " not in text[max(at - 24, 0) : at]:
            continue
        end = header.end()
        while line := compiled(_KEY_LINE).match(text, end) or compiled(_FAR_LINE).match(text, end):
            end = line.end()
            yield Span(*line.span(1), "Private key")
