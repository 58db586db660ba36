import pytest

from chatcore.providers.ollama import ollama_url
from chatcore.providers.protocol import ProviderError, ToolCall
from tests.providers.talk import READ, ask, collect, describe, request, run


@pytest.mark.parametrize(
    ("value", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        (' "box:9000" ', "http://box:9000"),
        ("::1", "http://[::1]:11434"),
        ("[::]:9000", "http://[::1]:9000"),
        ("https://box.example/ollama", "https://box.example/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, value, url):
    monkeypatch.setenv("OLLAMA_HOST", value)
    assert ollama_url() == url


def test_nothing_may_be_cut_and_a_smaller_request_keeps_the_window(server):
    async def job(registry):
        for window in (12096, 3000, 12096):
            await collect(await registry.resolve("ollama/test"), request(window=window))

    run(job, base_url=server.root, base_url_provider="ollama")
    sent = [(body["truncate"], body["shift"], body["options"]) for body in server.requests]
    assert sent == [(False, False, {"num_ctx": 12096, "num_predict": 16})] * 3


def test_a_result_names_its_tool_and_the_tools_stay(server):
    call = ToolCall("1", "read", {"path": "a"})
    messages = [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "x", "answers": call},
    ]
    for allowed in (True, False):
        ask(server.root, "ollama", messages=messages, tools=[READ], may_call_tools=allowed)
    asked, result = server.requests[0]["messages"]
    assert asked["tool_calls"][0]["function"] == {"name": "read", "arguments": {"path": "a"}}
    assert result["tool_name"] == "read"
    assert ["tools" in body for body in server.requests] == [True, True]


def test_a_model_without_the_capability_gets_no_tools(server):
    server.tools = False
    assert not describe(server.root, "ollama").tools


def test_a_window_that_did_not_fit_in_memory_is_not_kept(server):
    async def job(registry):
        model = await registry.resolve("ollama/test")
        server.fail(400, {"error": "model requires more system memory"})
        with pytest.raises(ProviderError):
            await collect(model, request(window=100_000))
        await collect(model, request(window=4000))

    run(job, base_url=server.root, base_url_provider="ollama")
    assert server.requests[1]["options"]["num_ctx"] == 4000
