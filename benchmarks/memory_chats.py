"""Long coding chats: the written turns of data/chats, spread among talk about the repo's code.

Between two written turns come ten exchanges that explain or change a real definition and quote
it. So most of a chat is code, in the same words as the turns that have to be found.
"""

import json
import random
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from benchmarks.memory_data import Labelled
from chatcore.retrieval.outline import definitions_of
from chatcore.retrieval.roles import Role, role_of

CHATS = Path(__file__).with_name("data") / "chats"
EXCHANGES_BETWEEN = 10
FORMS = (
    ("What does {name} do?", "`{name}` is in {path}. Here it is:", "Its callers rely on that."),
    ("Why do we need {name} in {path}?", "This is what it handles:", "I would keep it as it is."),
    ("Is there an error in {name}?", "I see none. For reference:", "Shall I add a test for it?"),
    ("Let's tidy up {name}.", "I suggest this version, for {path}:", "The behaviour is the same."),
    ("Can you show me where {name} is defined?", "In {path}:", "Tell me what you want changed."),
)


def _talk_about_code(repo: Path, chance: random.Random) -> Iterator[tuple[str, str]]:
    found = []
    for file in sorted(repo.rglob("*.*")):
        if file.is_file() and role_of(path := file.relative_to(repo).as_posix()) is Role.SOURCE:
            text = file.read_text("utf-8")
            for each in definitions_of(path, text):
                if 6 < each.end - each.start < 70:
                    code = "\n".join(text.split("\n")[each.start - 1 : each.end])
                    found.append(({"name": each.name, "path": path}, code))
    while True:
        (fields, code), form = chance.choice(found), chance.choice(FORMS)
        question, opening, closing = (part.format(**fields) for part in form)
        yield question, f"{opening}\n\n```\n{code}\n```\n\n{closing}"


def _exchanges(written: dict, repo: Path) -> Iterator[tuple[str, str]]:
    chance = random.Random(0)
    talk = _talk_about_code(repo, chance)
    for turn in written["turns"]:
        # Every other reply goes on at length, so that what matters is one paragraph of many.
        more = [next(talk)[1] for _ in range(chance.choice((0, 2)))]
        yield turn["user"], "\n\n".join([turn["assistant"], *more])
        yield from islice(talk, EXCHANGES_BETWEEN)


def coding_chats(corpora: list[Path], folder: Path) -> Iterator[Labelled]:
    """Each chat is written to `folder`. Its repo is looked for in each of `corpora`."""
    for source in sorted(CHATS.glob("*.toml")):
        written = tomllib.loads(source.read_text("utf-8"))
        repo = next(
            each / written["corpus"] for each in corpora if (each / written["corpus"]).is_dir()
        )
        rows, start = [], datetime(2025, 3, 3, 9, tzinfo=UTC)
        for number, exchange in enumerate(_exchanges(written, repo)):
            time = (start + timedelta(days=number // 16, minutes=5 * (number % 16))).isoformat()
            for role, content in zip(("user", "assistant"), exchange, strict=True):
                rows.append({"role": role, "content": content, "timestamp": time})
        path = folder / f"{source.stem}.chat.json"
        path.write_text(json.dumps(rows), "utf-8")
        asks = [ask for turn in written["turns"] for ask in turn["asks"]]
        yield Labelled(path, [(q, [text]) for q, text in asks], repo, written["unrelated"])
