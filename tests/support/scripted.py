"""A real HTTP server on loopback that plays a model provider from a script.

    server.url                  the OpenAI and Anthropic base, ending in /v1
    server.root                 the Ollama base, for OLLAMA_HOST

    server.reply("one", "two")  queue a reply for each of the next requests; options as in Reply
    server.reply(tool_calls=[("read_file", {"path": "a.py"})])
    server.reply("a b c", chunk=2, gate=event)     hold after the first chunk until event.set()
    server.fail(429, "slow down", {"Retry-After": "0"})
    server.raw(b"<html>", content_type="text/html")          options as in Raw
    server.default = Reply("Hello.")    used when the queue is empty; or a function from the
                                        request's body to a Reply, a Raw or a str

    server.requests             the parsed body of each chat request
    server.calls                the same requests, with path, headers and arrival time
    server.abandoned            how many replies the client hung up on
    server.window = 4096        what the server says of its models; also .models and .tools
    server.pages["/props"] = {} answer that path with this JSON; None gives a 404
    server.key = "secret"       refuse every request without this key

A Reply is sent in the wire format of the path that was asked for. Outside pytest, write
`with ScriptedServer() as server:`.
"""

import asyncio
import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

import pytest


@dataclass(frozen=True)
class Reply:
    text: str | list[str] = ""
    """A list gives the exact chunks."""
    chunk: int = 8
    """Characters in each chunk."""
    delay: float = 0
    """Seconds from one chunk to the next."""
    reasoning: str = ""
    tool_calls: list[tuple[str, dict]] = ()
    finish: str = "stop"
    """Or "length", or "filtered"."""
    usage: tuple[int, ...] | None = None
    """Prompt tokens, completion tokens and, optionally, cached tokens."""
    gate: threading.Event | None = None
    gate_after: int = 1
    """Chunks that are sent before the gate."""
    drop_after: int | None = None
    """Chunks that are sent before the connection breaks."""

    def chunks(self):
        if isinstance(self.text, list):
            return self.text
        return [self.text[at : at + self.chunk] for at in range(0, len(self.text), self.chunk)]


@dataclass(frozen=True)
class Raw:
    body: bytes | list[bytes]
    """A list goes out as one HTTP chunk each."""
    content_type: str = "text/event-stream"
    status: int = 200
    headers: dict = field(default_factory=dict)
    then: str = "end"
    """Or "drop" to break the connection, or "stall" to keep it open in silence."""


@dataclass(frozen=True)
class Call:
    path: str
    headers: dict[str, str]
    """With lower-case names."""
    body: dict
    arrived: float
    """By time.time(), so that another process can compare."""
    query: str = ""


def _json(value):
    return json.dumps(value, ensure_ascii=False).encode()


def _json_page(value, status=200, headers=None):
    return Raw(_json(value), "application/json", status, headers or {})


def _halves(arguments):
    text = json.dumps(arguments)
    return text[: len(text) // 2], text[len(text) // 2 :]


def openai_frames(reply):
    """The bytes before the text, those of each chunk of text, and those after."""

    def event(choices, **more):
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1}
        return b"data: %b\n\n" % _json({**head, "model": "test", "choices": choices, **more})

    def delta(finish=None, **fields):
        return event([{"index": 0, "delta": fields, "finish_reason": finish}])

    before = delta(role="assistant", content=None)
    if reply.reasoning:
        before += delta(reasoning_content=reply.reasoning)
    after = b""
    for index, (name, arguments) in enumerate(reply.tool_calls):
        first, second = _halves(arguments)
        opening = {"index": index, "id": f"call_{index}", "type": "function"}
        after += delta(tool_calls=[{**opening, "function": {"name": name, "arguments": first}}])
        after += delta(tool_calls=[{"index": index, "function": {"arguments": second}}])
    finish = "tool_calls" if reply.tool_calls else reply.finish
    after += delta(finish.replace("filtered", "content_filter"))
    if reply.usage:
        prompt, completion, *cached = reply.usage
        usage = {"prompt_tokens": prompt, "completion_tokens": completion}
        details = {"prompt_tokens_details": {"cached_tokens": cached[0]}} if cached else {}
        after += event([], usage={**usage, "total_tokens": prompt + completion, **details})
    return before, [delta(content=text) for text in reply.chunks()], after + b"data: [DONE]\n\n"


def anthropic_frames(reply):
    def event(kind, **fields):
        return b"event: %b\ndata: %b\n\n" % (kind.encode(), _json({"type": kind, **fields}))

    def start(index, **block):
        return event("content_block_start", index=index, content_block=block)

    def delta(index, **change):
        return event("content_block_delta", index=index, delta=change)

    prompt, completion, cached = (*(reply.usage or (0, 0)), 0)[:3]
    usage = {"input_tokens": prompt - cached, "cache_read_input_tokens": cached, "output_tokens": 0}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "test"}
    before = event("message_start", message={**head, "content": [], "usage": usage})
    at = int(bool(reply.reasoning))
    if reply.reasoning:
        before += start(0, type="thinking", thinking="", signature="")
        before += delta(0, type="thinking_delta", thinking=reply.reasoning)
        before += delta(0, type="signature_delta", signature="signed")
        before += event("content_block_stop", index=0)
    before += start(at, type="text", text="") + event("ping")
    after = event("content_block_stop", index=at)
    for number, (name, arguments) in enumerate(reply.tool_calls):
        index = at + 1 + number
        after += start(index, type="tool_use", id=f"call_{number}", name=name, input={})
        for half in _halves(arguments):
            after += delta(index, type="input_json_delta", partial_json=half)
        after += event("content_block_stop", index=index)
    reasons = {"stop": "end_turn", "length": "max_tokens", "filtered": "refusal"}
    stop = {"stop_reason": "tool_use" if reply.tool_calls else reasons[reply.finish]}
    after += event("message_delta", delta=stop, usage={"output_tokens": completion})
    texts = [delta(at, type="text_delta", text=text) for text in reply.chunks()]
    return before, texts, after + event("message_stop")


def responses_frames(reply):
    def event(kind, **fields):
        frame = {"type": f"response.{kind}", "sequence_number": 0, **fields}
        return b"event: response.%b\ndata: %b\n\n" % (kind.encode(), _json(frame))

    def response(status, **more):
        head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "test"}
        tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
        return {**head, **tools, "status": status, "output": items, **more}

    def added(item, **empty):
        items.append(item)
        return event("output_item.added", output_index=len(items) - 1, item=item | empty)

    def piece(kind, **fields):
        return event(kind, item_id=items[-1]["id"], output_index=len(items) - 1, **fields)

    def done():
        return event("output_item.done", output_index=len(items) - 1, item=items[-1])

    items, texts, after = [], [], b""
    before = event("created", response=response("in_progress"))
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        thought = {"type": "reasoning", "id": "rs_1", "encrypted_content": "sealed"}
        before += added(thought | {"summary": summary}, summary=[])
        before += piece("reasoning_summary_text.delta", summary_index=0, delta=reply.reasoning)
        before += done()
    if chunks := reply.chunks():
        part = {"type": "output_text", "text": "".join(chunks), "annotations": []}
        message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
        phase = "commentary" if reply.tool_calls else "final_answer"
        before += added(message | {"content": [part], "phase": phase}, content=[])
        before += piece("content_part.added", content_index=0, part=part | {"text": ""})
        texts = [piece("output_text.delta", content_index=0, delta=t, logprobs=[]) for t in chunks]
        after += done()
    for number, (name, arguments) in enumerate(reply.tool_calls):
        call = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}"}
        after += added(call | {"name": name, "arguments": json.dumps(arguments)}, arguments="")
        for half in _halves(arguments):
            after += piece("function_call_arguments.delta", delta=half)
        after += done()
    prompt, completion, cached = (*(reply.usage or (0, 0)), 0)[:3]
    usage = {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
        "output_tokens": completion,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": prompt + completion,
    }
    cause = {"length": "max_output_tokens", "filtered": "content_filter"}.get(reply.finish)
    status = "incomplete" if cause else "completed"
    last = response(status, usage=usage, incomplete_details=cause and {"reason": cause})
    return before, texts, after + event(status, response=last)


def ollama_frames(reply):
    def line(message, **more):
        message = {"role": "assistant", "content": "", **message}
        return _json({"model": "test", "message": message, "done": False, **more}) + b"\n"

    before = line({"thinking": reply.reasoning}) if reply.reasoning else b""
    after = b"".join(
        line({"tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
        for name, arguments in reply.tool_calls
    )
    counts = dict(zip(("prompt_eval_count", "eval_count"), reply.usage or (), strict=False))
    after += line({}, done=True, done_reason=reply.finish, **counts)
    return before, [line({"content": text}) for text in reply.chunks()], after


WIRES = {
    "/chat/completions": (openai_frames, "text/event-stream"),
    "/responses": (responses_frames, "text/event-stream"),
    "/messages": (anthropic_frames, "text/event-stream"),
    "/api/chat": (ollama_frames, "application/x-ndjson"),
}


class ScriptedServer:
    def __init__(self):
        self.calls = []
        self.abandoned = 0
        self.default = Reply("Hello from the scripted model.")
        self.window = 32768
        self.models = ["test"]
        self.tools = True
        self.pages = {}
        self.key = ""
        self._queue = deque()

    @property
    def requests(self):
        return [call.body for call in self.calls]

    def reply(self, *texts, **options):
        self._queue.extend(Reply(text, **options) for text in texts or [""])

    def fail(self, status, body="The scripted server failed.", headers=None):
        """A str becomes the message of a JSON error; anything else is sent as JSON."""
        value = {"error": {"message": body}} if isinstance(body, str) else body
        self._queue.append(_json_page(value, status, headers))

    def raw(self, body, **options):
        self._queue.append(Raw(body, **options))

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run(ready)), daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *error):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _run(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        listener = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        self.root = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        self.url = f"{self.root}/v1"
        ready.set()
        await self._stop.wait()
        listener.close()

    async def _serve(self, reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            try:
                await self._answer(await _read_call(reader), reader, writer)
            finally:
                writer.close()

    async def _answer(self, call, reader, writer):
        wire = next((wire for end, wire in WIRES.items() if call.path.endswith(end)), None)
        if self.key and not any(self.key in value.split() for value in call.headers.values()):
            await _send_raw(_json_page({"error": {"message": "Wrong key."}}, 401), reader, writer)
            return
        if wire is None:
            await _send_raw(self._page(call.path), reader, writer)
            return
        self.calls.append(call)
        step = self._queue.popleft() if self._queue else self.default
        step = step(call.body) if callable(step) else step
        step = Reply(step) if isinstance(step, str) else step
        try:
            if isinstance(step, Raw):
                await _send_raw(step, reader, writer)
            elif call.body.get("stream") or wire[0] is not openai_frames:
                await _send_reply(step, *wire, reader, writer)
            else:
                await _send_raw(_whole_completion(step), reader, writer)
        except ConnectionError:
            self.abandoned += 1

    def _page(self, path):
        sizes = {"max_model_len": self.window, "max_input_tokens": self.window}
        abilities = ["completion", "tools"] if self.tools else ["completion"]
        listed = [{"id": name, "object": "model", **sizes} for name in self.models]
        if not self.tools:
            listed = [{**entry, "supported_parameters": []} for entry in listed]
        facts = {"general.architecture": "llama", "llama.context_length": self.window}
        page = {
            "/v1/models": {"object": "list", "data": listed},
            "/api/tags": {"models": [{"name": name, "model": name} for name in self.models]},
            "/api/show": {"capabilities": abilities, "model_info": facts},
            **self.pages,
        }.get(path)
        if page is None:
            return _json_page({"error": "No such page."}, 404)
        return page if isinstance(page, Raw) else _json_page(page)


async def _read_call(reader):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
    pairs = (line.partition(":") for line in lines)
    headers = {name.lower(): value.strip() for name, _, value in pairs}
    body = await reader.readexactly(int(headers.get("content-length", 0)))
    arrived = time.time()
    path, _, query = first.split()[1].partition("?")
    return Call(path, headers, json.loads(body or "{}"), arrived, query)


def _whole_completion(reply):
    message = {"role": "assistant", "content": "".join(reply.chunks())}
    choice = {"index": 0, "message": message, "finish_reason": reply.finish}
    return _json_page({"id": "1", "object": "chat.completion", "created": 1, "choices": [choice]})


def _head(status, content_type, headers):
    fixed = {"Content-Type": content_type, "Transfer-Encoding": "chunked", "Connection": "close"}
    lines = "".join(f"{name}: {value}\r\n" for name, value in {**fixed, **headers}.items())
    return f"HTTP/1.1 {status} Scripted\r\n{lines}\r\n".encode()


async def _send_chunk(writer, data):
    if data:
        writer.write(b"%x\r\n%b\r\n" % (len(data), data))
        await writer.drain()


async def _send_raw(raw, reader, writer):
    writer.write(_head(raw.status, raw.content_type, raw.headers))
    for piece in [raw.body] if isinstance(raw.body, bytes) else raw.body:
        await _send_chunk(writer, piece)
    if raw.then == "stall":
        await reader.read()
        raise ConnectionResetError
    if raw.then == "end":
        writer.write(b"0\r\n\r\n")


async def _send_reply(reply, frames, content_type, reader, writer):
    before, texts, after = frames(reply)
    writer.write(_head(200, content_type, {}))
    await _send_chunk(writer, before)
    began = time.monotonic()
    for sent, piece in enumerate([*texts, after]):
        if reply.gate and sent == min(reply.gate_after, len(texts)):
            while not reply.gate.is_set() and not reader.at_eof():
                await asyncio.sleep(0.005)
                began = time.monotonic() - sent * reply.delay
        if reader.at_eof():
            raise ConnectionResetError
        if sent == reply.drop_after:
            return
        if reply.delay:
            # Paced from the start, so that a busy loop does not stretch the whole reply.
            await asyncio.sleep(began + sent * reply.delay - time.monotonic())
        await _send_chunk(writer, piece)
    writer.write(b"0\r\n\r\n")


@pytest.fixture
def server():
    with ScriptedServer() as running:
        yield running
