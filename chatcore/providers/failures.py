"""What a provider's error means: wait and retry, send less, or tell the user what to do."""

import json
import math
import re
import time
from collections.abc import Mapping
from typing import Any

from msgspec import Struct, field

from chatcore.providers.protocol import KeyRefused, PromptTooLong, ProviderError, ToolsRefused

MAX_QUOTED_CHARACTERS = 400
"""Of a server's own words, in an error message."""

_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|prompt is too long|input token count"
    r"|maximum context length|maximum model length|request_too_large|request too large"
    r"|(exceed|greater than|longer than)[^.]{0,40}context (length|window|size|limit)"
    r"|context the overflows|reduce the length of the messages",
    re.IGNORECASE,
)
_PROMPT_SIZE = re.compile(
    r"(?:n_prompt_tokens\": |too long: |resulted in |input token count \(|request has "
    r"|prompt contains (?:at least )?|context limit: )(\d+)|(\d+) (?:in the messages|of text input)"
)
_WINDOW_SIZE = re.compile(
    r"(?:n_ctx\": |\d(?: tokens)? > |context length (?:is|of) (?:only )?|model length of "
    r"|tokens allowed \(?|limit of |Limit )(\d+)"
)
_NO_TOOLS = re.compile(
    r"(not support\w*|unsupported|unknown|unrecognized)\W[^.]{0,40}\b(tool|function.call)"
    r"|\b(tool|function.call)[^.]{0,40}(not supported|unsupported|not permitted|requires --)"
    r"|no endpoints found that support tool",
    re.IGNORECASE,
)
# Gemini's per-minute limit also speaks of quota and billing, so those words prove nothing.
_SPENT = re.compile(
    r"insufficient_quota|credit.balance|spend_limit|usage_limit_exceeded|API usage limits"
    r"|billing_error|PerDay|limit: 0\b"
)
_BAD_KEY = re.compile(
    r"API_KEY_INVALID|API key not valid|valid API key|Incorrect API key|authentication_error"
)
_NO_MODEL = re.compile(r"model_not_found|model_decommissioned|not a valid model")
_WAIT_IN_BODY = re.compile(r'"retryDelay": "(\d+(?:\.\d+)?)s"')
_ALLOWANCE = re.compile(r"Request too large.*Limit (\d{1,9}), Requested (\d{1,9})")
_REPLY_LIMIT = re.compile(r"max_?(completion_|output_?)?tokens", re.IGNORECASE)
_USEFUL_REPLY = 1024
"""With less left of an allowance, it is the prompt that has to shrink."""
_LEAST_REPLY = 512
_TRANSIENT = {408, 409, 429, 498}
_STATUS_OF_TYPE = {"invalid_request_error": 400, "permission_error": 403, "not_found_error": 404}


class Failure(Struct, frozen=True):
    """An error as a server gave it, with the key already taken out."""

    status: int
    body: str
    headers: Mapping[str, str] = field(default_factory=dict)
    sent_tools: bool = False
    reply_tokens: int = 0


class Advice(Struct, frozen=True):
    """The words that fit one server."""

    server: str
    bad_key: str
    no_model: str


class Rejected(ProviderError):
    """The server would not take the request as it was worded."""

    def __init__(self, message: str, said: str) -> None:
        super().__init__(message)
        self.said = said


class ReplyTooLong(ProviderError):
    """The request asked for a longer reply than the model or the account allows."""

    def __init__(self, message: str, allowed: int, *, lasting: bool) -> None:
        super().__init__(message)
        self.allowed = allowed
        self.lasting = lasting


def explain(failure: Failure, advice: Advice) -> ProviderError:
    error, body = _error_in(failure.body)
    status = _status_in(error) if failure.status == 200 else failure.status
    said = _quote(error)
    wait = _wait(failure.headers, body)
    who = advice.server
    if allowed := _allowed_reply(status, said, body, failure.reply_tokens):
        # Credit runs down, and can be topped up, so its limit is asked for each time.
        message = f"{who} allows no reply this long: {said} Lower --max-reply."
        return ReplyTooLong(message, allowed, lasting=status != 402)
    if status == 413 or _TOO_LONG.search(body):
        return PromptTooLong(
            f"The prompt is too long for {who}: {said} Lower --max-tokens, or pin fewer files.",
            prompt_tokens=_number(_PROMPT_SIZE, body),
            window=_number(_WINDOW_SIZE, body),
        )
    if failure.sent_tools and _NO_TOOLS.search(body):
        return ToolsRefused(f"{who} takes no tools for this model: {said}")
    if status == 401 or _BAD_KEY.search(body):
        return KeyRefused(f"{who} refused the API key: {said}", advice.bad_key)
    if _SPENT.search(body) or (status == 402 and wait is None):
        remedy = "Add credit or raise the limit there, or choose another model with /model."
        return ProviderError(f"The quota or credit at {who} is spent: {said} {remedy}")
    if status == 404 or _NO_MODEL.search(body):
        return ProviderError(f"{who} answered: {said} {advice.no_model}")
    if 300 <= status < 400:
        target = failure.headers.get("location", "another address")[:MAX_QUOTED_CHARACTERS]
        return ProviderError(f"{who} redirects to {target}. If you trust it, use that address.")
    transient = status in _TRANSIENT or status == 402 or status >= 500
    # Groq answers so when the model wrote a call badly, which it may not do again.
    transient = transient or "tool_use_failed" in body
    if {"true": True, "false": False}.get(failure.headers.get("x-should-retry", ""), transient):
        what = "is limiting requests" if status == 429 else "failed"
        return ProviderError(f"{who} {what} ({status}): {said}", retryable=True, retry_after=wait)
    remedy = "Choose another model with /model, or check the account's access."
    return Rejected(f"{who} refused the request ({status}): {said} {remedy}", said)


def _allowed_reply(status: int, said: str, body: str, asked: int) -> int | None:
    """A limit for the reply with which the same request would pass, if the error tells one."""
    if allowance := _ALLOWANCE.search(said):
        limit, requested = map(int, allowance.groups())
        # Half of it at most, or the next step would have to wait for the next minute.
        allowed = min(limit - max(requested - asked, 0), limit // 2)
        return allowed if _USEFUL_REPLY <= allowed < asked else None
    if status in (400, 402, 422) and _REPLY_LIMIT.search(said) and not _TOO_LONG.search(body):
        numbers = (int(number) for number in re.findall(r"(?<![\w.-])\d{3,7}\b", said))
        # Rounding down also turns an exclusive bound, such as 8193, into an inclusive one.
        return max((n // 64 * 64 for n in numbers if _LEAST_REPLY <= n < asked), default=None)
    return None


def _error_in(body: str) -> tuple[Any, str]:
    """The error itself, and the body in one spelling for the patterns to search."""
    try:
        value = json.loads(body)
        body = json.dumps(value)
    except (ValueError, RecursionError):
        return body, body
    # Gemini wraps its error in a list.
    value = value[0] if isinstance(value, list) and value else value
    return (value.get("error") or value if isinstance(value, dict) else value), body


def _status_in(error: Any) -> int:
    """The status that an error inside a 200 stands for."""
    if not isinstance(error, dict):
        return 500
    code = str(error.get("code"))
    if re.fullmatch(r"[45][0-9][0-9]", code):
        return int(code)
    if code.startswith("invalid_") or code.endswith(("_policy", "_violation")):
        return 400
    return _STATUS_OF_TYPE.get(str(error.get("type")), 500)


def _quote(error: Any) -> str:
    if isinstance(error, dict):
        # OpenRouter's own message is only "Provider returned error".
        upstream = error["metadata"] if isinstance(error.get("metadata"), dict) else {}
        error = upstream.get("raw") or error.get("message") or error.get("detail") or error
    text = " ".join("".join(c if c.isprintable() else " " for c in str(error)).split())
    if text.startswith("<"):
        return "a web page in place of JSON."
    if len(text) > MAX_QUOTED_CHARACTERS:
        return text[:MAX_QUOTED_CHARACTERS] + "…"
    return (text or "no reason given").removesuffix(".") + "."


def _number(pattern: re.Pattern[str], body: str) -> int | None:
    match = pattern.search(body)
    return (int(match[match.lastindex or 0][:12]) or None) if match else None


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    if (milliseconds := _seconds(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    in_body = _WAIT_IN_BODY.search(body)
    return _seconds(headers.get("retry-after") or (in_body[1] if in_body else ""))


def _seconds(text: str) -> float | None:
    """A number, or the time until an HTTP date."""
    from email.utils import parsedate_to_datetime

    try:
        seconds = float(text)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(text).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None
