"""The written messages, multiplied by the ways in which people type them."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

from chatcore.history.messages import Intent
from chatcore.routing.classifier import INTENTS
from chatcore.routing.vocabulary import WORD_CLASS

FILES: dict[str, Intent] = {
    "query": "query",
    "research": "research",
    "edit": "edit",
    # These two decide a message only when no request comes with them.
    "faults": "edit",
    "smalltalk": "query",
}

_COPIES = 12
_JOINTS = ("\n", ". ", ". ", ", ", " ")
_OPENERS = (
    "ok ",
    "now ",
    "also ",
    "hmm, ",
    "thanks. ",
    "great, now ",
    "actually ",
    "hey, ",
    "no, ",
)
_POLITE = (
    *("can you {}?", "could you please {}", "can we {}?", "please {}", "let's {}", "{} please"),
    *("i want you to {}", "i'd like to {}", "we need to {}", "we should {}", "you need to {}"),
)


class Example(NamedTuple):
    text: str
    context: Intent | None
    intent: Intent


def lines_of(name: str) -> list[str]:
    """One message a line, with its own line ends and tabs escaped."""
    lines = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("\\n", "\n").replace("\\t", "\t") for line in lines]


def held_out() -> list[Example]:
    """Messages that training never sees."""
    rows = [line.split("\t", 1) for line in lines_of("held_out")]
    return [Example(text, None, cast(Intent, intent)) for intent, text in rows]


def training_examples() -> Iterator[Example]:
    chance = random.Random(0)
    contexts = (None, *INTENTS)
    pasted, background = lines_of("pasted"), lines_of("background")
    remarks = [background, background, lines_of("faults"), lines_of("smalltalk")]
    for name, intent in FILES.items():
        for line in lines_of(name):
            for context in contexts:
                yield Example(line, context, intent)
            for _ in range(_COPIES):
                text = _retyped(line, intent, chance)
                if name != "smalltalk":
                    text = _in_company(text, pasted, remarks, chance)
                yield Example(text, chance.choice(contexts), intent)
    for context in contexts:
        for line in lines_of("followup") * 3:
            yield Example(line, context, context or "query")
        # After a plain answer, what is left to do is the change that it described.
        for line in ("do it", "ok do it", "let's do it", "just do it", "make it so") * 3:
            yield Example(line, context, "research" if context == "research" else "edit")
        # An error with no word about it is a request to make it go away.
        for paste in pasted:
            yield Example(paste, context, "edit")
            yield Example(f"{chance.choice(background)}\n{paste}", context, "edit")


def _retyped(line: str, intent: Intent, chance: random.Random) -> str:
    words = line.split(" ")
    is_command = WORD_CLASS.get(words[0]) in ("CHANGE", "TELL", "STUDY")
    # Questions open with a few known words, so an unknown first word is mostly a verb.
    at = chance.randrange(len(words)) or int(intent != "edit" and chance.random() < 0.8)
    # A misspelt word also stands for every word that the messages lack.
    if len(words) > 2 and len(words[at]) > 2 and chance.random() < 0.5:
        words[at] = words[at][0] + "".join(chance.sample(words[at][1:], len(words[at]) - 1))
    elif is_command and intent == "edit" and len(words) > 2 and chance.random() < 0.3:
        words[0] += chance.choice("qxz") + chance.choice("aeiou")
    text = " ".join(words)
    if is_command and chance.random() < 0.3:
        text = chance.choice(_POLITE).format(text)
    elif WORD_CLASS.get(line.split()[0]) in ("WH", "BE", "MODAL"):
        text = text.rstrip("?") + chance.choice(("?", "?", ""))
    return chance.choice(_OPENERS) + text if chance.random() < 0.2 else text


def _in_company(
    text: str, pasted: list[str], remarks: list[list[str]], chance: random.Random
) -> str:
    """Sometimes among pastes and remarks that set the scene, which may run on into it."""
    if len(text.split()) < 3 or chance.random() < 0.5:
        return text
    kinds = chance.choices([pasted, *remarks], k=chance.choice((1, 1, 2, 3)))
    parts = [text, *map(chance.choice, kinds)]
    chance.shuffle(parts)
    joint = "\n" if pasted in kinds else chance.choice(_JOINTS)
    return joint.join(part.rstrip(".") for part in parts)
