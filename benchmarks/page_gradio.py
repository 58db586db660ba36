"""A stock gr.ChatInterface with batches: `python -P page_gradio.py CHAT BASE_URL PORT`."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import gradio as gr
import httpx

BATCH_SECONDS = 0.05

chat, base_url, port = sys.argv[1:]
client = httpx.Client(base_url=base_url, trust_env=False)


def answer(message: str, history: list[dict]) -> Iterator[str]:
    messages = [{"role": each["role"], "content": each["content"]} for each in history]
    messages.append({"role": "user", "content": message})
    body = {"model": "test", "stream": True, "messages": messages}
    text, shown = "", 0.0
    with client.stream("POST", "/chat/completions", json=body) as response:
        for line in response.iter_lines():
            if line.startswith("data: {"):
                text += json.loads(line[6:])["choices"][0]["delta"].get("content") or ""
                if text and time.monotonic() - shown > BATCH_SECONDS:
                    shown = time.monotonic()
                    yield text
    yield text


chatbot = gr.Chatbot(json.loads(Path(chat).read_bytes()), height=650)
page = gr.ChatInterface(answer, chatbot=chatbot, analytics_enabled=False)
page.launch(server_name="127.0.0.1", server_port=int(port), share=False, ssr_mode=False)
