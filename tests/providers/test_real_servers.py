"""The clients against real llama-server and Ollama."""

import pytest

from chatcore.providers.protocol import (
    Progress,
    PromptTooLong,
    ProviderError,
    ToolCall,
    ToolsRefused,
)
from tests.providers.talk import READ, ask, describe, only, run, said

FRANCE = "What is the capital of France?"
TOO_LONG = "one two three four " * 800


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_llama_server_answers_and_reuses_its_cache(llama_server, wire):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": FRANCE}]
    first, second = (ask(llama_server, wire, messages=messages, reply_tokens=4) for _ in range(2))
    usage = second[-1].usage
    assert said(first) and said(second)
    assert usage.prompt_tokens == first[-1].usage.prompt_tokens
    assert usage.prompt_tokens > usage.cached_tokens > 10 and 0 < usage.completion_tokens <= 4


def test_llama_server_tells_its_window_its_lack_of_tools_and_its_progress(llama_server):
    info = describe(llama_server, name="any name")
    assert (info.window, info.tools) == (2048, False)
    assert only(Progress, ask(llama_server, text="New words.", reply_tokens=1))[-1].fraction == 1


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_llama_server_gives_the_counts_of_a_long_prompt(llama_server, wire):
    with pytest.raises(PromptTooLong) as caught:
        ask(llama_server, wire, text=TOO_LONG)
    assert caught.value.window == 2048 and caught.value.prompt_tokens > 3200


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_llama_server_takes_a_tool_call_and_its_result(llama_server, wire):
    call = ToolCall("call_1", "read", {"path": "a.py"})
    messages = [
        {"role": "user", "content": "What is x?"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "x = 1", "answers": call},
    ]
    fields = {"tools": [READ], "may_call_tools": False, "reply_tokens": 2}
    assert ask(llama_server, wire, messages=messages, **fields)[-1].usage.completion_tokens


def test_ollama_is_the_default_and_answers(ollama_server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama_server)
    assert run(lambda registry: registry.resolve(None)).id == "ollama/smol:latest"
    info = describe(f"http://{ollama_server}", "ollama", "smol")
    assert (info.window, info.tools) == (8192, False)
    deltas = ask(f"http://{ollama_server}", "ollama", model="smol", text=FRANCE, reply_tokens=3)
    assert said(deltas) and deltas[-1].usage.prompt_tokens > 5


@pytest.mark.parametrize("wire", ["ollama", "openai"])
def test_ollama_cuts_nothing_in_silence_by_either_address(ollama_server, wire):
    with pytest.raises(PromptTooLong):
        ask(f"http://{ollama_server}/v1", wire, model="smol", text=TOO_LONG)


def test_ollama_refuses_tools_for_a_model_without_them(ollama_server):
    with pytest.raises(ToolsRefused):
        ask(f"http://{ollama_server}", "ollama", model="smol", tools=[READ])


def test_a_model_that_ollama_lacks_says_how_to_get_it(ollama_server):
    with pytest.raises(ProviderError, match="Run: ollama pull qwen3"):
        ask(f"http://{ollama_server}", "ollama", model="qwen3")
