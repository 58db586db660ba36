"""Cores and sessions that talk to the scripted server."""

import threading
import time
from contextlib import ExitStack, closing

import pytest


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def ask(session, text, **options):
    """The stored reply, and the events of its turn."""
    events = []
    return session.send(text, listener=events.append, **options).future.result(60), events


def of_type(events, kind):
    return [event for event in events if isinstance(event, kind)]


def sent_text(request):
    return "\n".join(str(message.get("content") or "") for message in request["messages"])


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def make_core(server, tmp_path):
    """make_core(root=None, **settings). Cores of one test share a store, as processes do."""
    from chatcore.chat.core import Core
    from chatcore.settings import load_settings

    def make(root=None, **flags):
        flags = {"chosen_model": "openai/test", "base_url": server.url} | flags
        core = Core(load_settings(**flags), root, tmp_path / "sessions")
        return cores.enter_context(closing(core))

    with ExitStack() as cores:
        yield make
