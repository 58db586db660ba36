import pytest

from chatcore.errors import SettingError
from chatcore.providers.embedded.catalogue import starter
from chatcore.providers.protocol import Finish, ModelInfo, ProviderError, Text
from chatcore.providers.registry import Offer, ProviderRow
from chatcore.providers.rows import built_in_rows
from tests.providers.talk import ask, collect, every_wire, request, run, said
from tests.support.scripted import Raw

STARTER = f"local/{starter()}"


def resolve(name, **options):
    return run(lambda registry: registry.resolve(name), **options)


@pytest.fixture
def ollama(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.root)
    return server


@pytest.mark.parametrize(
    ("name", "full", "destination"),
    [
        ("gpt-4o-mini", "openai/gpt-4o-mini", "api.openai.com"),
        ("o3", "openai/o3", "api.openai.com"),
        (" Anthropic/claude-x ", "anthropic/claude-x", "api.anthropic.com"),
        ("gemini-2.5-pro", "gemini/gemini-2.5-pro", "generativelanguage.googleapis.com"),
        ("openrouter/openai/gpt-4o", "openrouter/openai/gpt-4o", "openrouter.ai"),
        ("ollama/qwen3:8b", "ollama/qwen3:8b", "this machine"),
        ("ollama/gpt-oss:120b-cloud", "ollama/gpt-oss:120b-cloud", "ollama.com"),
        ("/models/a.gguf", "local//models/a.gguf", "this machine"),
        ("local/smollm2-135m-instruct", "local/SmolLM2-135M-Instruct", "this machine"),
    ],
)
def test_a_name_gives_its_provider_and_destination(name, full, destination):
    model = resolve(name)
    assert (model.id, model.destination) == (full, destination)


@pytest.mark.parametrize("name", ["llama3", "gpt-oss", "claude-like:8b", "opnai/gpt-4o", "openai/"])
def test_an_unclear_name_is_never_guessed_at(name):
    with pytest.raises(SettingError, match=r"provider/name|openai/NAME"):
        resolve(name)


def test_a_bare_name_that_ollama_runs_stays_on_this_machine(ollama):
    ollama.models = ["gpt-4o-mini:latest"]
    assert resolve("gpt-4o-mini").id == "ollama/gpt-4o-mini"


def test_a_key_alone_chooses_no_hosted_provider(monkeypatch, home):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    model = resolve(None)
    assert (model.id, model.destination) == (STARTER, "this machine")
    assert "small model" in model.note and "/connect" in model.note
    assert not list(home.rglob("*.*"))


def test_the_default_is_a_model_that_ollama_runs_itself(ollama):
    remote = {"name": "alias:latest", "remote_host": "https://ollama.com:443"}
    ollama.pages["/api/tags"] = {"models": [remote, {"name": "x:cloud"}, {"name": "qwen3:8b"}]}
    assert resolve(None).id == "ollama/qwen3:8b"
    assert resolve("ollama/alias").destination == "ollama.com"


def test_an_embedding_model_is_no_default(ollama):
    ollama.pages["/api/show"] = {"capabilities": ["embedding"]}
    assert resolve(None).id == STARTER


def test_a_broken_ollama_host_leaves_the_default_working(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "http://[")
    assert resolve(None).id == STARTER


def test_with_an_address_the_default_and_bare_names_are_that_servers(server):
    server.models = ["text-embedding-3", "big:cloud", "coder"]
    assert resolve(None, base_url=server.url).id == "openai/coder"
    options = {"base_url": server.url, "base_url_provider": "Qwen"}
    assert resolve("Qwen/Qwen3-8B", **options).id == "openai/Qwen/Qwen3-8B"
    assert resolve("groq/x", **options).destination == "api.groq.com"


@every_wire
def test_a_providers_own_key_never_goes_to_another_address(server, wire, monkeypatch):
    for row in built_in_rows().values():
        monkeypatch.setenv(row.key_variable or "OLLAMA_API_KEY", "own-key")
    ask(server.url, wire)
    assert not {"authorization", "x-api-key"} & server.calls[0].headers.keys()


def test_an_added_row_needs_and_uses_its_own_key(server, monkeypatch):
    async def job(registry):
        return await collect(await registry.resolve("work/test"), request())

    extra = {"work": ProviderRow(server.url, "WORK_API_KEY")}
    monkeypatch.setenv("CHATCORE_API_KEY", "not-for-work")
    with pytest.raises(ProviderError, match="/connect work, or set WORK_API_KEY"):
        run(job, extra=extra)
    monkeypatch.setenv("WORK_API_KEY", "for-work")
    run(job, extra=extra)
    assert [call.headers["authorization"] for call in server.calls] == ["Bearer for-work"]


class Echo:
    async def stream(self, request):
        yield Text(request.messages[-1]["content"])
        yield Finish()

    async def describe(self, model):
        return ModelInfo()

    async def models(self):
        raise RuntimeError("No list.")


def test_a_library_user_can_bring_a_provider():
    async def job(registry):
        model = await registry.resolve("mine/any")
        assert [step async for step in model.prepare()] == []
        return await collect(model, request("Hi"))

    assert said(run(job, custom={"mine": Echo()})) == "Hi"


def test_the_menu_has_providers_with_a_key_or_no_need_of_one_and_never_fails(ollama):
    ollama.pages["/bad/models"] = Raw(b"<html>", "text/html")
    extra = {"work": ProviderRow(ollama.url), "bad": ProviderRow(f"{ollama.root}/bad")}
    listed = run(lambda registry: registry.offers(), extra=extra, custom={"mine": Echo()})
    offers = {offer.provider: offer for offer in listed}
    assert offers.keys() == {"mine", "ollama", "work", "bad", "local"}
    assert offers["work"] == Offer(
        "work", ["work/test"], "this machine", "", {"work/test": "32k window"}
    )
    assert offers["ollama"].models == ["ollama/test"] and STARTER in offers["local"].models
    assert offers["bad"].problem and offers["mine"].problem == "No list."


def test_nearby_offers_name_a_provider_elsewhere_without_asking_it(ollama):
    listed = run(lambda registry: registry.offers(nearby=True), custom={"mine": Echo()})
    offers = {offer.provider: offer for offer in listed}
    assert offers["mine"] == Offer("mine", [], "mine")
    assert offers["ollama"].models == ["ollama/test"]
