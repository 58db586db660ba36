import pytest

from chatcore.providers.protocol import PromptTooLong, ProviderError, ToolsRefused
from chatcore.providers.retry import DEFAULT_POLICY, Policy, Retrying, stream_with_retries
from tests.providers.talk import READ, ask, only, request, run, said


def test_waits_double_and_the_last_attempt_may_succeed(server):
    for _ in range(DEFAULT_POLICY.attempts - 1):
        server.fail(503)
    server.reply("At last.")
    deltas = ask(server.url, policy=Policy(first_wait=0.004))
    waits = only(Retrying, deltas)
    assert said(deltas) == "At last."
    assert [(wait.attempt, wait.attempts) for wait in waits] == [(2, 4), (3, 4), (4, 4)]
    assert all(0.003 <= wait.seconds / 2**n <= 0.004 for n, wait in enumerate(waits))


def test_it_gives_up_with_the_cause_and_a_remedy(server):
    for _ in range(DEFAULT_POLICY.attempts + 1):
        server.fail(500, "Out of GPUs")
    with pytest.raises(ProviderError, match=r"Out of GPUs.*4 attempts.*/retry") as caught:
        ask(server.url)
    assert len(server.requests) == 4 and not caught.value.retryable


def test_the_longest_wait_is_announced_and_a_longer_one_is_refused(server):
    async def first_delta(registry):
        model = await registry.resolve("openai/test")
        return await anext(stream_with_retries(model.provider, request()))

    server.fail(429, "Slow down", {"Retry-After": "120"})
    assert run(first_delta, base_url=server.url).seconds == DEFAULT_POLICY.longest_wait
    server.fail(429, "Slow down", {"Retry-After": "121"})
    with pytest.raises(ProviderError, match="asks to wait 2 minutes"):
        run(first_delta, base_url=server.url)


@pytest.mark.parametrize(
    ("message", "kind"),
    [("prompt is too long", PromptTooLong), ("does not support tools", ToolsRefused)],
)
def test_what_the_caller_can_mend_passes_through(server, message, kind):
    server.fail(400, message)
    with pytest.raises(kind):
        ask(server.url, tools=[READ])
    assert len(server.requests) == 1
