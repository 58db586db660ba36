"""The microphone button: the page records a clip, and this machine turns it into text."""

import asyncio
import sys
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from chatcore.web.assets import Extension
from chatcore.web.tab import Tab
from chatcore.web.viewer import table
from chatcore.web.views import View
from chatcore.web.voice.speech import MAX_CLIP_SECONDS, Speech

_HERE = Path(__file__).parent
_PROGRESS_SECONDS = 0.2


class Voice:
    """Give `actions` to the owner alone: a clip takes seconds of the processor."""

    extension = Extension(_HERE / "voice.js", _HERE / "voice.css")

    def __init__(self, model: str) -> None:
        self._speech = Speech(model)
        self.actions = table(self.check_voice, self.load_voice, self.transcribe)

    def preload(self) -> None:
        """For --voice. A failure is printed now, and shown again when the button is pressed."""

        def report(loading: Future[None]) -> None:
            if error := loading.exception():
                print(f"chatcore: {error}", file=sys.stderr)

        self._speech.load().add_done_callback(report)

    def check_voice(self, tab: Tab) -> View:
        """Called first, so that nobody is asked for their microphone in vain."""
        self._speech.check_installed()
        return {"max_seconds": MAX_CLIP_SECONDS}

    async def load_voice(self, tab: Tab) -> None:
        """Called as the recording begins, so that the model loads while the user speaks."""
        loading = self._speech.load()
        while not loading.done():
            _show_progress(tab, *self._speech.progress)
            await asyncio.sleep(_PROGRESS_SECONDS)
        loading.result()

    async def transcribe(self, tab: Tab, *, clip: bytes) -> str:
        await self.load_voice(tab)
        report = partial(_show_progress, tab, "Transcribing")
        return await asyncio.to_thread(self._speech.transcribe, clip, report)


def _show_progress(tab: Tab, label: str, fraction: float | None) -> None:
    tab.push("voice", label=label, fraction=fraction)
