import asyncio
import time

import pytest

from chatcore.providers.protocol import Busy, Progress, ProviderError, Reasoning, Text
from chatcore.providers.watch import Patience, watched
from tests.providers.talk import ask, only
from tests.support.scripted import Reply, anthropic_frames


def watch(deltas, patience, on_delta=lambda delta: None):
    async def main():
        return [on_delta(delta) or delta async for delta in watched(deltas, "m at host", patience)]

    return asyncio.run(main())


@pytest.mark.parametrize(
    ("first", "label", "stalled"),
    [(Text("a"), "Waiting for m at host", True), (Busy("thinking"), "has been thinking", False)],
)
def test_a_silence_is_told_again_and_again_until_it_ends(first, label, stalled):
    notices = asyncio.Queue()

    async def model():
        yield first
        for _ in range(3):
            await notices.get()
        yield Text("b")

    deltas = watch(model(), Patience(before_notice=0.015), notices.put_nowait)
    told = only(Progress, deltas)
    assert len(told) >= 2 and deltas[-1] == Text("b") and not only(Busy, deltas)
    assert all(label in notice.label and notice.stalled == stalled for notice in told)


@pytest.mark.parametrize("first", [Reasoning("Hmm."), Busy("thinking")])
def test_a_long_thought_is_no_stall(first):
    async def model():
        yield first
        await asyncio.sleep(0.1)
        yield Text("b")

    assert watch(model(), Patience(0.15, before_reply=0.02, within_reply=0.02))[-1] == Text("b")


def test_time_spent_suspended_is_no_silence():
    async def model():
        await asyncio.sleep(0)
        time.sleep(0.3)
        await asyncio.sleep(0.01)
        yield Text("b")

    assert watch(model(), Patience(before_notice=0.15, before_reply=0.2)) == [Text("b")]


def test_what_came_before_a_fault_is_delivered_joined():
    heard = []

    async def model():
        for text in "abc":
            yield Text(text)
        raise ProviderError("Broken.")

    with pytest.raises(ProviderError, match="Broken"):
        watch(model(), Patience(), heard.append)
    assert heard == [Text("abc")]


def test_claude_is_asked_to_show_its_thinking_only_if_it_can_think_so(server):
    def model(name, adaptive):
        thinking = {"types": {"adaptive": {"supported": adaptive}}}
        return {"id": name, "capabilities": {"thinking": thinking}}

    server.pages["/v1/models"] = {"data": [model("claude-new", True), model("claude-old", False)]}
    server.raw(b"".join(anthropic_frames(Reply(reasoning="Hmm."))[::2]))
    assert only(Reasoning, ask(server.url, "anthropic", model="claude-new"))
    ask(server.url, "anthropic", model="claude-old")
    wanted = {"type": "adaptive", "display": "summarized"}
    assert [body.get("thinking") for body in server.requests] == [wanted, None]
