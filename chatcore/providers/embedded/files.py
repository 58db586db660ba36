"""From a model's name to a GGUF file on this machine."""

import json
import re
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from chatcore import hub
from chatcore.errors import FileError
from chatcore.folders import user_folder
from chatcore.providers.embedded.catalogue import KNOWN, Known

Report = Callable[[str, float], None]
"""Takes what is being done, and the fraction of it that is done."""

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+\.gguf)|:([\w.-]+))?", re.IGNORECASE)
_SHARDS = "model.safetensors.index.json"
_FIRST_PART = re.compile(r"-00001-of-(\d{5})\.gguf$")
_USUAL_QUANTS = ("q4_k_m", "q4_0", "q8_0", "")


def model_file(name: str, report: Report) -> Path:
    if known := KNOWN.get(name):
        if known.ready_made and not _converted_path(name, _folder()).exists():
            try:
                return _download(*known.ready_made, report)
            except hub.HubError as error:
                # Some mirrors of the hub hold only the weights as their publisher released them.
                if not error.is_refusal:
                    raise
        return converted(name, _folder(), report)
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


def is_here(name: str) -> bool:
    """Whether a known model starts without a download."""
    ready_made = KNOWN[name].ready_made
    return _converted_path(name, _folder()).exists() or bool(ready_made and hub.cached(*ready_made))


def converted(name: str, folder: Path, report: Report) -> Path:
    known, target = KNOWN[name], _converted_path(name, folder)
    if not target.exists():
        from chatcore.providers.embedded import convert

        small = (convert.CONFIG, convert.TOKENIZER, convert.CHAT_CONFIG)
        sources = {file: hub.download(known.repo, file) for file in small}
        shards = _weight_files(known)
        sources |= zip(shards, _fetched(known.repo, shards, name, report), strict=True)
        recipe = convert.Recipe(sources, known.quant, known.template)
        convert.convert_once(recipe, target, partial(report, f"Converting {name}"))
    return target


def _in_words(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _folder() -> Path:
    return user_folder("cache") / "models"


def _converted_path(name: str, folder: Path) -> Path:
    return folder / f"{name}-{KNOWN[name].quant}.gguf"


def _weight_files(known: Known) -> list[str]:
    if not known.is_sharded:
        return ["model.safetensors"]
    index = json.loads(hub.download(known.repo, _SHARDS).read_bytes())
    return sorted(set(index["weight_map"].values()))


def choose_file(files: list[str], quant: str | None) -> str | None:
    """Of a repo's files, the model in that quantization, or in a usual one."""
    models = [f for f in sorted(files) if f.endswith(".gguf") and "mmproj" not in f.lower()]
    for wanted in [quant.lower()] if quant else _USUAL_QUANTS:
        named = re.compile(rf"(?<![a-z0-9]){re.escape(wanted)}(\.|-0)" if wanted else "")
        if found := [file for file in models if named.search(file.lower())]:
            return min(found, key=len)
    return None


def _file_in(repo: str, quant: str | None) -> str:
    """The choice is remembered, so that the model also starts offline."""
    memo = _folder() / f"{repo.replace('/', '--')}--{quant or ''}.txt"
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
    return _checked(_fetched(repo, parts, file, report)[0])


def _fetched(repo: str, files: Sequence[str], label: str, report: Report) -> list[Path]:
    """As one download, whose size is told before its first byte."""
    sizes = {file: hub.size_of(repo, file) for file in files if not hub.cached(repo, file)}
    total, done = sum(sizes.values()), 0
    label = f"Downloading {label} ({_in_words(total)})"
    if sizes:
        _check_room(total)
        report(label, 0)

    def advance(before: int, size: int, fraction: float) -> None:
        report(label, (before + size * fraction) / (total or 1))

    for file, size in sizes.items():
        hub.download(repo, file, partial(advance, done, size))
        done += size
    return [hub.download(repo, file) for file in files]


def _check_room(size: int) -> None:
    from huggingface_hub.constants import HF_HUB_CACHE

    cache = Path(HF_HUB_CACHE).absolute()
    free = shutil.disk_usage(next(p for p in (cache, *cache.parents) if p.exists())).free
    if size > free:
        raise FileError(
            f"The model needs {_in_words(size)}, and {cache} has {_in_words(free)} free. "
            "Make room, or point HF_HOME at another disk."
        )


def _checked(path: Path) -> Path:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise FileError(f"{path} is not a GGUF file. Download the model's GGUF build.")
    return path
