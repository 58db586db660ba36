import json
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.providers.failures import MAX_QUOTED_CHARACTERS, Advice, Failure, explain
from chatcore.providers.protocol import PromptTooLong, ProviderError, ToolsRefused


def error(status, message="", headers=None, sent_tools=True, **fields):
    body = json.dumps({"error": {"message": message, **fields}})
    failure = Failure(status, body, headers or {}, sent_tools)
    return explain(failure, Advice("host", "Set KEY.", "Pick another."))


@pytest.mark.parametrize(
    ("status", "message", "counts"),
    [
        (
            400,
            "This model's maximum context length is 8192 tokens. However, your messages "
            "resulted in 9001 tokens.",
            (9001, 8192),
        ),
        (
            400,
            "This model's maximum context length is 4096 tokens. However, you requested 5000 "
            "tokens (3976 in the messages, 1024 in the completion).",
            (3976, 4096),
        ),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", (210000, 200000)),
        (
            400,
            "input length and `max_tokens` exceed context limit: 199000 + 4096 > 200000",
            (199000, 200000),
        ),
        (
            400,
            "The input token count (1200000) exceeds the maximum number of tokens allowed "
            "(1048576).",
            (1200000, 1048576),
        ),
        (413, "Request too large on tokens per minute: Limit 6000, Requested 9000", (None, 6000)),
        (429, "Request too large for gpt-4o: Limit 30000, Requested 41000.", (None, 30000)),
        (200, "the input length exceeds the context length", (None, None)),
    ],
)
def test_a_prompt_that_is_too_long_comes_with_the_servers_counts(status, message, counts):
    found = error(status, message)
    assert isinstance(found, PromptTooLong)
    assert (found.prompt_tokens, found.window) == counts


@pytest.mark.parametrize(
    "message",
    [
        "registry.ollama.ai/library/gemma:2b does not support tools",
        "tools param requires --jinja flag",
        '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
        "No endpoints found that support tool use.",
        "Function tools with reasoning_effort are not supported for this model",
        "Unrecognized request argument supplied: tools",
    ],
)
def test_a_refusal_of_tools_is_one_only_if_tools_were_sent(message):
    assert isinstance(error(400, message), ToolsRefused)
    assert not isinstance(error(400, message, sent_tools=False), ToolsRefused)


@pytest.mark.parametrize(
    ("status", "fields", "remedy"),
    [
        (401, {}, "Set KEY."),
        (400, {"message": "API key not valid. Please pass a valid API key."}, "Set KEY."),
        (200, {"type": "authentication_error"}, "Set KEY."),
        (429, {"type": "insufficient_quota"}, "Add credit"),
        (429, {"code": "project_spend_limit_exceeded"}, "Add credit"),
        (429, {"details": {"error_code": "enforced_spend_limit_reached"}}, "Add credit"),
        (429, {"details": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}, "Add credit"),
        (400, {"message": "Your credit balance is too low"}, "Add credit"),
        (402, {}, "Add credit"),
        (404, {}, "Pick another."),
        (400, {"code": "model_decommissioned"}, "Pick another."),
        (403, {}, "/model"),
        (500, {"headers": {"x-should-retry": "false"}}, "/model"),
    ],
)
def test_a_lasting_fault_is_not_retried_and_says_what_to_do(status, fields, remedy):
    found = error(status, **fields)
    assert not found.retryable and remedy in str(found)


@pytest.mark.parametrize("status", [408, 409, 429, 498, 500, 502, 503, 504, 529])
def test_a_passing_fault_is_retried(status):
    assert error(status, "Timeout exceeded: context deadline exceeded").retryable


def test_geminis_minute_limit_is_no_spent_quota_and_its_wait_is_in_the_body():
    details = [{"quotaId": "GenerateRequestsPerMinutePerProjectPerModel"}, {"retryDelay": "17s"}]
    body = [{"error": {"message": "You exceeded your quota, check billing", "details": details}}]
    found = explain(Failure(429, json.dumps(body)), Advice("host", "", ""))
    assert (found.retryable, found.retry_after) == (True, 17)
    assert str(found).endswith("check billing.")


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "3"}, 3),
        ({"retry-after": "3", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "-1"}, 0),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, None),
    ],
)
def test_the_wait_that_a_server_asks_for(headers, seconds):
    assert error(429, headers=headers).retry_after == seconds


def test_a_wait_may_be_a_date():
    headers = {"retry-after": formatdate(time.time() + 3600, usegmt=True)}
    assert error(503, headers=headers).retry_after == pytest.approx(3600, abs=300)


def test_a_servers_words_are_quoted_up_to_a_limit_and_without_control_characters():
    assert "…" not in str(error(400, "x" * MAX_QUOTED_CHARACTERS))
    assert "…" in str(error(400, "x" * (MAX_QUOTED_CHARACTERS + 1)))
    assert str(error(400, "a\x1b[2J\nb")).isprintable()


@given(st.integers(200, 599), st.text(), st.text())
def test_any_answer_gives_a_printable_error(status, body, wait):
    found = explain(Failure(status, body, {"retry-after": wait}), Advice("host", "", ""))
    assert isinstance(found, ProviderError) and str(found).isprintable()
