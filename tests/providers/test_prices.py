import pytest

from chatcore.history.messages import Usage
from chatcore.providers.catalogue import catalogued_window
from chatcore.providers.prices import priced
from tests.providers.talk import run

USAGE = Usage(prompt_tokens=10_000, completion_tokens=500)


def cost(name, usage=USAGE, **options):
    return priced(run(lambda registry: registry.resolve(name), **options), usage).cost


@pytest.mark.parametrize(
    "name", ["gpt-4o-mini", "claude-sonnet-4-5", "gemini-2.5-pro", "groq/llama-3.3-70b-versatile"]
)
def test_a_hosted_model_has_a_price(name):
    assert 0 < cost(name) < 1


def test_reading_the_cache_costs_less_and_writing_it_more():
    read, written = Usage(10_000, 500, cached_tokens=9000), Usage(10_000, 500, None, 9000)
    name = "claude-sonnet-4-5"
    assert cost(name, read) < cost(name) < cost(name, written)


def test_the_providers_own_figure_stands():
    assert cost("gpt-4o-mini", Usage(10, 5, cost=7.0)) == 7.0


def test_an_unknown_or_self_hosted_model_has_no_price(server):
    assert cost("openai/no-such-model") is None
    assert cost("openai/gpt-4o-mini", base_url=server.url) is None
    assert cost("openai/gpt-4o-mini", base_url="https://models.example/v1") is None


def test_windows_that_the_providers_do_not_list_are_known():
    assert catalogued_window("api.openai.com", "gpt-4o-mini") == 128_000
    assert catalogued_window("generativelanguage.googleapis.com", "gemini-2.5-flash") > 1_000_000
