"""Calling tools as a turn does."""

import asyncio

from chatcore.providers.protocol import ToolCall
from chatcore.tools.registry import Toolbox


async def call_tool(actions, name, tokens=2000, /, **arguments):
    results = []
    call = ToolCall("call_0", name, arguments)
    await Toolbox(actions).run([call], tokens, lambda _, result: results.append(result))
    return results[0]


def caller(actions):
    return lambda *words, **arguments: asyncio.run(call_tool(actions, *words, **arguments))
