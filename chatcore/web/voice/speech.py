"""Speech to text with faster-whisper, which is not imported until a model is asked for."""

import io
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from chatcore import hub
from chatcore.children import set_variable
from chatcore.errors import ChatcoreError

MAX_CLIP_SECONDS = 300

_SAMPLE_RATE = 16_000
_WEIGHTS, _TOKENIZER = "model.bin", "tokenizer.json"
_OTHER_FILES = ("config.json", "preprocessor_config.json", "vocabulary.json", "vocabulary.txt")
_HUB_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_CHOOSE = "Choose another with: chatcore config set voice.model NAME, and start Chatcore again."
_LOADING = ("Loading the speech model", None)


class VoiceError(ChatcoreError):
    """Speech cannot be turned into text."""


class Speech:
    """`model` is a faster-whisper name, a hub repo or a folder."""

    def __init__(self, model: str) -> None:
        self.progress: tuple[str, float | None] = _LOADING
        """What `load` is doing, and the fraction done if that is known."""
        self._name = model
        self._model: Any = None
        self._loading: Future[None] | None = None
        self._lock = threading.Lock()

    def check_installed(self) -> None:
        if find_spec("faster_whisper") is None:
            raise VoiceError(
                "Voice needs the voice extra. In Chatcore's folder, run: pip install '.[voice]'"
            )

    def load(self) -> Future[None]:
        """Start loading, unless that is under way or done. After a failure it tries again."""
        with self._lock:
            loading = self._loading
            if loading is None or (loading.done() and loading.exception()):
                loading = self._loading = Future()
                # A daemon, so that a long download does not hold up the program's exit.
                threading.Thread(target=self._load, args=(loading,), daemon=True).start()
            return loading

    def transcribe(self, clip: bytes, report: Callable[[float | None], None]) -> str:
        """The words in `clip`, an audio file of any common format. Blocks."""
        self.load().result()
        report(None)
        # Whisper invents sentences for silence, so only what sounds like speech is passed on.
        segments, about = self._model.transcribe(_samples(clip), vad_filter=True)
        words = []
        for segment in segments:
            words.append(segment.text)
            report(min(segment.end / about.duration, 1))
        if not (text := "".join(words).strip()):
            raise VoiceError("No speech was heard. Check that the right microphone is on.")
        return text

    def _load(self, loading: Future[None]) -> None:
        try:
            self._model = self._open()
        except ChatcoreError as error:
            loading.set_exception(error)
        # A damaged model fails in C++, in Rust or in the JSON parser, with no common base.
        except Exception as error:
            problem = f'The speech model "{self._name}" did not load: {error}. {_CHOOSE}'
            loading.set_exception(VoiceError(problem))
        else:
            loading.set_result(None)

    def _open(self) -> Any:
        self.check_installed()
        # The speech detector runs on ONNX Runtime, which otherwise reports to Microsoft.
        set_variable("ORT_DISABLE_TELEMETRY", "1")
        # Threads that spin while they wait for each other crawl on a busy machine.
        set_variable("OMP_WAIT_POLICY", "PASSIVE")
        from faster_whisper import WhisperModel

        folder = Path(self._name).expanduser()
        if not (self._name and folder.is_dir()):
            folder = self._download(_repo_of(self._name))
        # Without a tokenizer, faster-whisper would quietly fetch one.
        if missing := [name for name in (_WEIGHTS, _TOKENIZER) if not (folder / name).is_file()]:
            raise VoiceError(
                f"{folder} is not a faster-whisper model: it has no {missing[0]}. {_CHOOSE}"
            )
        self.progress = _LOADING
        # A graphics card would need NVIDIA's libraries, which the extra does not bring.
        return WhisperModel(str(folder), device="cpu", compute_type="int8")

    def _download(self, repo: str) -> Path:
        def report(fraction: float) -> None:
            self.progress = ("Downloading the speech model", fraction)

        folder = hub.download(repo, _WEIGHTS, report).parent
        # The tokenizer is fetched last, so a folder that has it is complete, and works offline.
        if not (folder / _TOKENIZER).exists():
            listed = hub.list_files(repo)
            for name in (*_OTHER_FILES, _TOKENIZER):
                if name in listed:
                    hub.download(repo, name)
        return folder


def _repo_of(name: str) -> str:
    # faster-whisper's own download reports no progress, and its table is not otherwise offered.
    from faster_whisper.utils import _MODELS

    if not _HUB_REPO.fullmatch(repo := str(_MODELS.get(name, name))):
        raise VoiceError(
            f'There is no speech model or folder "{name}". {_CHOOSE} '
            f"The names are: {', '.join(_MODELS)}."
        )
    return repo


def _samples(clip: bytes) -> Any:
    from av import FFmpegError
    from faster_whisper import decode_audio

    try:
        samples = decode_audio(io.BytesIO(clip), _SAMPLE_RATE)
    # PyAV raises the second for a file that has no audio stream.
    except (FFmpegError, IndexError) as error:
        raise VoiceError("The recording holds no sound that can be read. Try again.") from error
    if len(samples) > MAX_CLIP_SECONDS * _SAMPLE_RATE:
        raise VoiceError(
            f"The recording is longer than {MAX_CLIP_SECONDS // 60} minutes. Say it in parts."
        )
    return samples
