"""Blocking shortcuts for talking to a provider."""

import asyncio
import json
from contextlib import aclosing

import pytest

from chatcore.providers.protocol import Request, Retract, Text, Tool, ToolCall
from chatcore.providers.registry import ProviderRow, Registry
from chatcore.providers.retry import Policy, Retrying, stream_with_retries

QUICK = Policy(first_wait=0)
READ = Tool("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})

every_wire = pytest.mark.parametrize("wire", ["openai", "responses", "anthropic", "ollama"])


def run(job, **options):
    """The result of `job(registry)`."""

    async def main():
        async with aclosing(Registry(**options)) as registry:
            return await job(registry)

    return asyncio.run(main())


def at(url, wire):
    """Options under which the provider named `wire` speaks that format to `url`."""
    return {
        "extra": {wire: ProviderRow(url, wire=wire)},
        "base_url": url,
        "base_url_provider": wire,
    }


def request(text="Hello?", **fields):
    usual = {"model": "test", "reply_tokens": 16, "window": 2048}
    return Request(**{**usual, "messages": [{"role": "user", "content": text}], **fields})


async def collect(model, asked, policy=QUICK):
    await model.provider.describe(model.name)
    return [delta async for delta in stream_with_retries(model.provider, asked, policy)]


def ask(url, wire="openai", policy=QUICK, **fields):
    """Every delta of one reply from the server at `url`."""
    asked = request(**fields)

    async def job(registry):
        return await collect(await registry.resolve(f"{wire}/{asked.model}"), asked, policy)

    return run(job, **at(url, wire))


def describe(url, wire="openai", name="test"):
    async def job(registry):
        return await (await registry.resolve(f"{wire}/{name}")).provider.describe(name)

    return run(job, **at(url, wire))


def only(kind, deltas):
    return [delta for delta in deltas if isinstance(delta, kind)]


def step_of(deltas):
    """A reply as the next request holds it."""
    step = {"role": "assistant", "content": said(deltas), "tool_calls": only(ToolCall, deltas)}
    return step | {"echo": json.loads(json.dumps(deltas[-1].echo))}


def said(deltas, kind=Text):
    """What a consumer is left with."""
    text = ""
    for delta in deltas:
        if isinstance(delta, Retrying) or (kind is Text and isinstance(delta, Retract)):
            text = ""
        elif isinstance(delta, kind):
            text += delta.text
    return text
