import base64
import json
import re
from urllib.parse import urlsplit

import httpx
import pytest
from websockets.exceptions import ConnectionClosed


def link_in(text):
    return re.search(r"https?://\S+token=\S+", text)[0]


def folder_of(link):
    return link.partition("?")[0]


def id_of(link):
    return urlsplit(link).path.split("/")[-2]


def cookie_from(link, **options):
    return httpx.get(link, timeout=60, **options).headers["set-cookie"].partition(";")[0]


def answer_to(client, text, **values):
    """The reply, as this tab is shown it."""
    client.start("send", text=text, **values)
    return client.next("end")["message"]


def attach(client, name, data):
    client.call("ping")
    shown = next(frame["id"] for frame in client.frames[::-1] if frame["type"] == "conversation")
    client.call("attach", conversation=shown, name=name, data=base64.b64encode(data).decode())


def output_of(client, command):
    client.call("send", text=command)
    return next(frame for frame in reversed(client.frames) if frame["type"] == "output")


def all_it_got(client):
    """Every frame so far, and the download in each format."""
    for format in ("chatcore", "openai", "markdown"):
        client.call("download", format=format)
    client.call("status")
    return json.dumps(client.frames, ensure_ascii=False)


def why_cut_off(client):
    with pytest.raises(ConnectionClosed) as closed:
        client.next("no such frame")
    return closed.value.rcvd.reason
