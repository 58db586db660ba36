"""What the page's speed rests on. The timings themselves are in benchmarks/page.py."""

import json

from tests.support.browser import ask, wait_until_ready
from tests.support.socket_client import Client

COUNT_FRAMES = """
window.framesAsked = 0;
const request = requestAnimationFrame;
window.requestAnimationFrame = (draw) => (framesAsked++, request(draw));
"""
STAYS_STILL = """async () => {
  const before = framesAsked;
  await new Promise((resolve) => setTimeout(resolve, 500));
  return framesAsked === before;
}"""


def test_an_idle_page_stops_drawing(page):
    page.add_init_script(COUNT_FRAMES)
    page.reload()
    wait_until_ready(page)
    assert any(page.evaluate(STAYS_STILL) for _ in range(60))


def test_the_page_gets_ready_once_a_conversation_is_drawn(page):
    with page.expect_websocket() as connecting:
        page.reload(wait_until="commit")
    connecting.value.wait_for_event(
        "framesent", lambda frame: json.loads(frame)["action"] == "get_ready"
    )
    assert ask(page, "Hello").locator(".text").inner_text() == "Fine."


def test_getting_ready_asks_no_model_and_stores_nothing(shop):
    with Client(shop.site.link) as client:
        while not client.call("status")["index"]["ready"]:
            pass
        requests, listed = len(shop.model.requests), client.call("conversations", limit=1000)
        client.call("get_ready")
        assert len(shop.model.requests) == requests
        assert client.call("conversations", limit=1000) == listed
        assert client.call("context")["stored"] == 0
