"""From a model's name to a GGUF file on this machine."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from chatcore import hub
from chatcore.errors import FileError
from chatcore.folders import user_folder
from chatcore.providers.embedded.catalogue import KNOWN

Report = Callable[[str, float], None]
"""Takes what is being done, and the fraction of it that is done."""

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+\.gguf)|:(\w+))?", re.IGNORECASE)
_FIRST_PART = re.compile(r"-00001-of-(\d{5})\.gguf$")
_USUAL_QUANTS = ("q4_k_m", "q4_0", "q8_0", "")


def model_file(name: str, report: Report) -> Path:
    if known := KNOWN.get(name):
        if known.file:
            return _download(known.repo, known.file, report)
        return converted(known.repo, user_folder("cache") / "models", report)
    if (path := Path(name).expanduser()).is_file():
        return _checked(path)
    match = _HUB_NAME.fullmatch(name)
    # "models/x.gguf" is a mistyped path, and the hub need not hear of it.
    if not match or match[1].lower().endswith(".gguf"):
        raise FileError(
            f'There is no model file "{name}". After local/, write the path of a GGUF file, '
            f"a hub repo such as OWNER/NAME-GGUF:Q4_K_M, or one of: {', '.join(KNOWN)}."
        )
    repo, file, quant = match.groups()
    return _download(repo, file or _file_in(repo, quant), report)


def converted(repo: str, folder: Path, report: Report) -> Path:
    name = repo.partition("/")[2]
    target = folder / f"{name}-Q8_0.gguf"
    if not target.exists():
        from chatcore.providers.embedded.convert import SOURCE_FILES, convert_once

        downloading = partial(report, f"Downloading {name}")
        *small, weights = SOURCE_FILES
        sources = {file: hub.download(repo, file) for file in small}
        sources[weights] = hub.download(repo, weights, downloading)
        convert_once(sources, target, partial(report, f"Converting {name}"))
    return target


def choose_file(files: list[str], quant: str | None) -> str | None:
    """Of a repo's files, the model in that quantization, or in a usual one."""
    models = [f for f in sorted(files) if f.endswith(".gguf") and "mmproj" not in f.lower()]
    for wanted in [quant.lower()] if quant else _USUAL_QUANTS:
        named = re.compile(rf"(?<![a-z0-9]){wanted}(\.|-0)" if wanted else "")
        if found := [file for file in models if named.search(file.lower())]:
            return min(found, key=len)
    return None


def _file_in(repo: str, quant: str | None) -> str:
    """The choice is remembered, so that the model also starts offline."""
    memo = user_folder("cache") / "models" / f"{repo.replace('/', '--')}--{quant or ''}.txt"
    if memo.exists() and (file := memo.read_text("utf-8")):
        return file
    if not (chosen := choose_file(hub.list_files(repo), quant)):
        kind = f"{quant} GGUF" if quant else "GGUF"
        raise FileError(f"{repo} holds no {kind} file. Look for a repo that ends in -GGUF.")
    memo.parent.mkdir(exist_ok=True)
    memo.write_text(chosen, "utf-8")
    return chosen


def _download(repo: str, file: str, report: Report) -> Path:
    """A large model comes in numbered parts, which llama.cpp finds beside the first."""
    split = _FIRST_PART.search(file)
    numbers = range(2, int(split[1]) + 1) if split else ()
    parts = [file, *(file.replace("-00001-of-", f"-{n:05}-of-") for n in numbers)]
    paths = [hub.download(repo, part, partial(report, f"Downloading {part}")) for part in parts]
    return _checked(paths[0])


def _checked(path: Path) -> Path:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise FileError(f"{path} is not a GGUF file. Download the model's GGUF build.")
    return path
