"""A gr.ChatInterface set up for a crowd: `python sharing_gradio.py BASE_URL PORT`.

It yields in batches, from a coroutine, and its queue lets every visitor in at once.
"""

import json
import sys
import time
from collections.abc import AsyncIterator

import gradio as gr
import httpx

BATCH_SECONDS = 0.05

base_url, port = sys.argv[1:]
client = httpx.AsyncClient(base_url=base_url, trust_env=False, timeout=None)


async def answer(message: str, history: list[dict]) -> AsyncIterator[str]:
    body = {"model": "test", "stream": True, "messages": [{"role": "user", "content": message}]}
    text, shown = "", 0.0
    async with client.stream("POST", "/chat/completions", json=body) as response:
        async for line in response.aiter_lines():
            if line.startswith("data: {"):
                choices = json.loads(line[6:])["choices"]
                text += "".join(choice["delta"].get("content") or "" for choice in choices)
                if text and time.monotonic() - shown > BATCH_SECONDS:
                    shown = time.monotonic()
                    yield text
    yield text


page = gr.ChatInterface(answer, concurrency_limit=None, analytics_enabled=False)
page.launch(
    server_name="127.0.0.1", server_port=int(port), share=False, ssr_mode=False, max_threads=200
)
