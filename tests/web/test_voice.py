import base64
import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import threading
import time
import wave
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatcore.web.voice.speech import MAX_CLIP_SECONDS, Speech, VoiceError
from tests.support.browser import (
    QUIET_FLAGS,
    Site,
    ask,
    chromium_path,
    composer,
    expect,
    named,
)
from tests.support.scripted import ScriptedServer
from tests.support.socket_client import Client, Refused
from tests.support.whisper import speak

SENTENCE = "Hello, how are you today? Please show me the code."
MICROPHONE = {"permissions": ["microphone"]}


def heard(text):
    """The smallest model mishears a synthetic voice now and then."""
    return sum(word in text.lower() for word in ("hello", "today", "please", "show")) >= 2


def silence(seconds):
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(32_000 * seconds))
    return data.getvalue()


def choose_model(home, model):
    environment = os.environ | {"CHATCORE_HOME": str(home)}
    command = [sys.executable, "-m", "chatcore", "config", "set", "voice.model", str(model)]
    subprocess.run(command, env=environment, check=True)


def has_loaded_the_library(site):
    import psutil

    return any("ctranslate2" in m.path for m in psutil.Process(site.process.pid).memory_maps())


def ignore(fraction):
    pass


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return speak(SENTENCE, tmp_path_factory.mktemp("speech") / "clip.wav")


@pytest.fixture(scope="module")
def speech(whisper_folder):
    return Speech(str(whisper_folder))


@pytest.fixture(scope="module")
def browser(browser, clip):
    """A Chromium whose microphone plays the clip."""
    fake = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={clip}%noloop",
    ]
    chromium = browser.browser_type.launch(
        executable_path=chromium_path(), args=[*QUIET_FLAGS, *fake]
    )
    yield chromium
    chromium.close()


@pytest.fixture(scope="module")
def listening(whisper_folder, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    choose_model(home, whisper_folder)
    with ScriptedServer() as model:
        site = Site(tmp_path_factory.mktemp("repo"), model, home=home)
        site.model = model
        yield site
        site.stop()


@pytest.fixture
def start_with(tmp_path_factory, monkeypatch):
    """Has the processes that a test launches run some code first."""
    folder = tmp_path_factory.mktemp("site")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return (folder / "sitecustomize.py").write_text


def start_recording(page):
    named(page, "Dictate").click()
    expect(named(page, "Dictate")).to_have_attribute("aria-pressed", "true")


def test_spoken_words_land_in_the_composer_unsent(listening, visit):
    page = visit(listening.link, **MICROPHONE)
    asked = len(listening.model.requests)
    composer(page).fill("Typed first.")
    start_recording(page)
    expect(page.get_by_role("timer")).to_have_text(re.compile("Listening 0:(0[5-9]|[1-5])"))
    named(page, "Dictate").click()
    expect(page.get_by_role("progressbar", name="Transcribing")).to_be_visible()
    expect(page.locator("#voice")).to_have_count(0)
    text = composer(page).input_value()
    assert text.startswith("Typed first. ") and heard(text)
    expect(composer(page)).to_be_focused()
    assert len(listening.model.requests) == asked


def test_dictation_stays_with_the_conversation_in_which_it_began(listening, visit):
    page = visit(listening.link, **MICROPHONE)
    ask(page, "Hello")
    start_recording(page)
    expect(page.get_by_role("timer")).to_have_text(re.compile("0:(0[3-9]|[1-5])"))
    named(page, "New").click()
    expect(page.locator(".toast")).to_contain_text("in the draft")
    expect(composer(page)).to_be_empty()
    page.go_back()
    expect(composer(page)).not_to_be_empty()


def test_escape_drops_the_recording_and_frees_the_microphone(listening, visit):
    page = visit(listening.link, **MICROPHONE)
    page.evaluate(
        """() => { const devices = navigator.mediaDevices;
        const open = devices.getUserMedia.bind(devices);
        devices.getUserMedia = async (wanted) => (window.opened = await open(wanted)); }"""
    )
    start_recording(page)
    page.keyboard.press("Escape")
    expect(named(page, "Dictate")).to_have_attribute("aria-pressed", "false")
    assert page.evaluate("() => opened.active") is False
    assert (page.locator("#voice").count(), composer(page).input_value()) == (0, "")


def test_a_recording_ends_by_itself_at_the_limit(listening, visit):
    page = visit(listening.link, **MICROPHONE)
    start_recording(page)
    page.clock.set_system_time(time.time() + MAX_CLIP_SECONDS)
    expect(page.locator(".toast")).to_contain_text("ends after 5 minutes")
    expect(named(page, "Dictate")).to_have_attribute("aria-pressed", "false")


def test_a_blocked_microphone_is_explained(listening, visit):
    page = visit(listening.link, permissions=[])
    named(page, "Dictate").click()
    expect(page.get_by_role("alert")).to_contain_text("The microphone is blocked")
    expect(page.locator("#voice")).to_have_count(0)


def test_a_missing_microphone_is_explained(listening, visit):
    page = visit(listening.link, **MICROPHONE)
    # No flag of Chromium's hides the microphone of the machine that runs the tests.
    page.evaluate(
        """() => { navigator.mediaDevices.getUserMedia = () =>
        Promise.reject(new DOMException("", "NotFoundError")); }"""
    )
    named(page, "Dictate").click()
    expect(page.get_by_role("alert")).to_contain_text("No microphone was found")


def test_without_the_extra_the_button_says_how_to_install_it(
    launch, visit, server, tmp_path, start_with
):
    start_with("import sys; sys.modules['faster_whisper'] = None")
    page = visit(launch(tmp_path, server, "--voice").link)
    named(page, "Dictate").click()
    expect(page.get_by_role("alert")).to_contain_text("pip install '.[voice]'")


def test_a_model_that_fails_ends_the_recording_and_keeps_the_clip(
    whisper_folder, launch, visit, server, home, tmp_path
):
    choose_model(home, tmp_path)
    page = visit(launch(home, server).link, **MICROPHONE)
    named(page, "Dictate").click()
    expect(page.get_by_role("alert")).to_contain_text("it has no model.bin")
    shutil.copytree(whisper_folder, tmp_path, dirs_exist_ok=True)
    with page.expect_event("console", lambda message: message.text == "sent"):
        page.evaluate(
            """() => { const send = WebSocket.prototype.send;
            WebSocket.prototype.send = function (text) {
              if (JSON.parse(text).values.clip) console.log("sent");
              send.call(this, text); }; }"""
        )
        named(page, "Retry this clip").click()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory map")
def test_the_model_is_loaded_at_the_start_only_with_the_flag(whisper_folder, launch, server, home):
    choose_model(home, whisper_folder)
    plain, ready = launch(home, server), launch(home, server, "--voice")
    while not has_loaded_the_library(ready):
        time.sleep(0.1)
    with Client(plain.link) as client:
        assert client.call("check_voice") == {"max_seconds": MAX_CLIP_SECONDS}
    assert not has_loaded_the_library(plain)


class Hub(BaseHTTPRequestHandler):
    """Serves `server.folder` as any repo, and the end of the weights only when told to."""

    def do_HEAD(self):
        name = self.path.partition("?")[0].rpartition("/")[2]
        if "/tree/" in self.path:
            entries = (
                f'{{"type": "file", "path": "{path.name}", "size": 1, "oid": "0"}}'
                for path in self.server.folder.iterdir()
            )
            body = f"[{','.join(entries)}]".encode()
        elif "/resolve/" in self.path:
            body = (self.server.folder / name).read_bytes()
        else:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return body

    def do_GET(self):
        self.server.paths.append(self.path)
        if body := self.do_HEAD():
            self.wfile.write(body[: len(body) // 2])
            if self.path.endswith("model.bin"):
                time.sleep(0.2)
                self.wfile.write(body[len(body) // 2 : -1000])
                self.server.go_on.wait()
                self.wfile.write(body[-1000:])
            else:
                self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *args):
        pass


def test_a_named_model_is_downloaded_once_with_progress(
    whisper_folder, clip, launch, server, home, tmp_path, monkeypatch, start_with
):
    sound = base64.b64encode(clip.read_bytes()).decode()
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.folder, hub.paths, hub.go_on = whisper_folder, [], threading.Event()
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        start_with("import os; del os.environ['HF_HUB_OFFLINE']")
        with Client(launch(home, server).link) as client:
            client.start("load_voice")
            while not (frame := client.next("voice"))["fraction"]:
                pass
            assert frame["label"] == "Downloading the speech model" and frame["fraction"] < 1
            hub.go_on.set()
            assert "error" not in client.next("result")
        hub.shutdown()
    assert "/Systran/faster-whisper-base/resolve/main/model.bin" in hub.paths
    start_with("")
    with Client(launch(home, server).link) as offline:
        assert heard(offline.call("transcribe", clip=sound))


def test_a_clip_that_is_not_base64_is_refused(listening):
    with Client(listening.link) as client, pytest.raises(Refused, match="Bad values"):
        client.call("transcribe", clip="not base64!")


def test_silence_is_not_turned_into_words(speech):
    with pytest.raises(VoiceError, match="No speech was heard"):
        speech.transcribe(silence(3), ignore)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize(
    ("seconds", "verdict"),
    [(MAX_CLIP_SECONDS, "No speech"), (MAX_CLIP_SECONDS + 1, "longer than 5 minutes")],
)
def test_only_a_clip_past_the_limit_is_refused_as_too_long(speech, seconds, verdict):
    with pytest.raises(VoiceError, match=verdict):
        speech.transcribe(silence(seconds), ignore)


@settings(max_examples=8)
@given(start=st.sampled_from([b"", silence(0), b"\x1aE\xdf\xa3", b"OggS"]), rest=st.binary())
def test_any_bytes_give_a_clear_error(speech, start, rest):
    with pytest.raises(VoiceError, match=r"no sound that can be read|No speech"):
        speech.transcribe(start + rest, ignore)


@pytest.mark.parametrize("name", ["bsae", "", "/no/such/folder"])
def test_an_unknown_model_is_refused_with_the_names(whisper_folder, name):
    with pytest.raises(VoiceError, match=r"no speech model or folder.*base\.en"):
        Speech(name).load().result()


def test_a_damaged_model_is_named_and_loads_once_mended(whisper_folder, clip, tmp_path):
    shutil.copytree(whisper_folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.bin").write_bytes(b"cut short")
    speech = Speech(str(tmp_path))
    with pytest.raises(VoiceError, match="did not load"):
        speech.load().result()
    shutil.copy(whisper_folder / "model.bin", tmp_path)
    fractions = []
    assert heard(speech.transcribe(clip.read_bytes(), fractions.append))
    assert fractions[0] is None and 0 < fractions[-1] <= 1
