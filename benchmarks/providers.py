"""What the provider layer costs, and how soon the embedded model starts to answer.

    python -m benchmarks.providers [--peer PYTHON] [--model local/NAME]

PYTHON is an interpreter that has the openai package. Each client runs in a fresh process against
a scripted server. The embedded model is downloaded on first use.
"""

import argparse
import asyncio
import inspect
import statistics
import subprocess
import sys
import time
from contextlib import aclosing

from chatcore.providers.protocol import Request, Text
from chatcore.providers.registry import Registry
from chatcore.tokens import head
from tests.support.scripted import Reply, ScriptedServer

CHUNKS = 10_000
RUNS = 5
READING_SECONDS = 15

OURS = """
import asyncio, sys, time
from chatcore.providers.protocol import Request, Text
from chatcore.providers.registry import Registry
from chatcore.providers.retry import stream_with_retries

async def main():
    model = await Registry(base_url=sys.argv[1]).resolve("openai/test")
    await model.provider.describe("test")
    request = Request("test", [{"role": "user", "content": "Hi"}], 100, 1000)
    deltas = stream_with_retries(model.provider, request)
    began = time.process_time()
    text = "".join([delta.text async for delta in deltas if isinstance(delta, Text)])
    print(len(text.split()), time.process_time() - began)

asyncio.run(main())
"""
PEER = """
import asyncio, sys, time
from openai import AsyncOpenAI

async def main():
    chat = AsyncOpenAI(base_url=sys.argv[1], api_key="none").chat.completions
    messages = [{"role": "user", "content": "Hi"}]
    chunks = await chat.create(model="test", messages=messages, stream=True)
    began = time.process_time()
    count = sum([bool(chunk.choices[0].delta.content) async for chunk in chunks])
    print(count, time.process_time() - began)

asyncio.run(main())
"""


def time_client(python: str, program: str) -> tuple[float, float]:
    """Median seconds to the first request, and of CPU for the whole reply."""
    starts, reads = [], []
    with ScriptedServer() as server:
        server.default = Reply(["word "] * CHUNKS)
        for _ in range(RUNS):
            began = time.time()
            count, cpu = subprocess.check_output([python, "-c", program, server.url]).split()
            assert int(count) == CHUNKS
            starts.append(server.calls[-1].arrived - began)
            reads.append(float(cpu))
    return statistics.median(starts), statistics.median(reads)


async def time_embedded(name: str | None) -> None:
    async with aclosing(Registry()) as registry:
        began = time.monotonic()
        async for _ in (await registry.resolve(name)).prepare():
            pass
        loading = time.monotonic() - began
        model = await registry.resolve(name)
        speed = (await model.provider.describe(model.name)).prompt_speed or 0
        code = head(inspect.getsource(argparse), min(int(speed * READING_SECONDS), 5000))
        messages = [{"role": "user", "content": f"{code}\n\nWhat does this code do?"}]
        began = time.monotonic()
        async with aclosing(model.provider.stream(Request(model.name, messages, 8, 0))) as deltas:
            while not isinstance(await anext(deltas), Text):
                pass
        waited = time.monotonic() - began
    print(f"\n{model.id}: ready in {loading:.1f} s, measured at {speed:.0f} tokens/s")
    print(f"A prompt sized for {READING_SECONDS} s of reading: first word after {waited:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer")
    parser.add_argument("--model", default="local/SmolLM2-360M-Instruct")
    options = parser.parse_args()
    rows = {"Chatcore": time_client(sys.executable, OURS)}
    if options.peer:
        rows["openai SDK"] = time_client(options.peer, PEER)
    print(f"{'':12}{'first request':>22}{f'CPU, {CHUNKS:,} chunks':>22}")
    for name, figures in rows.items():
        pairs = zip(figures, rows["Chatcore"], strict=True)
        print(f"{name:12}" + "".join(f"{x:>12.3f} s ({x / ours:4.1f}x)" for x, ours in pairs))
    asyncio.run(time_embedded(options.model))


if __name__ == "__main__":
    main()
