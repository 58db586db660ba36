"""The written messages, multiplied by the ways in which people type them."""

import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from chatcore.routing.classifier import INTENTS, Name
from chatcore.search.words import STOP_WORDS

FILES = {
    "query": "query",
    "research": "research",
    "edit": "edit",
    # These two decide a message only when no request comes with them.
    "faults": "edit",
    "smalltalk": "query",
}

_COPIES = 12
_JOINTS = ("\n", ". ", ". ", ", ", " ")
_LINKS = ("that", "when", "to", "with", "for", "in", "of", "while", "if", "from", "and", "by")
_OPENERS = (
    *("ok ", "now ", "also ", "hmm, ", "thanks. ", "great, now ", "actually ", "hey, ", "no, "),
    *("and ", "so ", "then ", "yes, ", "just ", "but ", "ok now ", "wait, ", "next, ", "yes "),
)
_POLITE = (
    *("can you {}?", "could you please {}", "can we {}?", "please {}", "let's {}", "{} please"),
    *("i want you to {}", "i'd like to {}", "we need to {}", "we should {}", "you need to {}"),
)
_OFFERS = (
    *("Would you like me to {}?", "Want me to {}?", "Shall I {}?", "Should I {}?", "I can {}."),
    *("I can {} if you like.", "Do you want me to {}?", "Happy to {}.", "I could also {}."),
    *("Let me know if you want me to {}.", "Shall I go ahead and {}?", "If it helps, I can {}."),
)


class Example(NamedTuple):
    text: str
    label: str


def lines_of(name: str) -> list[str]:
    """One message a line, with its own line ends and tabs escaped."""
    lines = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("\\n", "\n").replace("\\t", "\t") for line in lines]


def labelled(name: str) -> list[Example]:
    """A label and a tab stand before each. Training never sees a file that is "held_out"."""
    return [Example(*reversed(line.split("\t", 1))) for line in lines_of(name)]


def requests() -> Iterator[Example]:
    chance = random.Random(0)
    pasted, background = lines_of("pasted"), lines_of("background")
    remarks = [background, background, lines_of("faults"), lines_of("smalltalk")]
    every = [line for name in INTENTS for line in lines_of(name) if line.isascii()]
    for name, intent in FILES.items():
        for line in lines_of(name):
            yield from [Example(line, intent)] * 3
            for _ in range(_COPIES):
                text = _retyped(_drawn_out(line, chance.choice(every), chance), chance)
                if name != "smalltalk":
                    text = _in_company(text, pasted, remarks, chance)
                yield Example(text, intent)
    for _ in range(_COPIES):
        yield from (Example(line, "none") for line in lines_of("followup") * 2)
        # An error with no word about it is a request to make it go away.
        for paste in pasted:
            yield Example(chance.choice([paste, f"{chance.choice(background)}\n{paste}"]), "edit")


def offers() -> Iterator[Example]:
    chance = random.Random(0)
    closings = lines_of("closings")
    for intent in INTENTS:
        commands = list(filter(_is_command, lines_of(intent)))
        # Most offers are to change something, and most are short: "Shall I fix it?"
        for command in chance.choices(commands, k=1500 if intent == "edit" else 600):
            verb, *rest = _misspelt(command.rstrip("."), chance).split()
            rest = chance.choice([rest, rest, rest[:3], ["it"], ["that"]])
            offer = chance.choice(_OFFERS).format(" ".join([verb, *rest]))
            yield Example(f"{chance.choice(['', *closings])} {offer}", intent)
    for _ in range(1500):
        said = chance.choices(closings, k=chance.choice((1, 2)))
        yield Example(_misspelt(" ".join(said), chance), "none")


def pasts() -> Iterator[Example]:
    chance = random.Random(0)
    others = [line for name in (*FILES, "followup", "pasted") for line in lines_of(name)]
    for label, lines in (("past", lines_of("past") * 3), ("present", lines_of("present") * 3)):
        for line in lines * 5:
            yield Example(_retyped(line, chance), label)
    for line in others * 3:
        yield Example(_retyped(line, chance), "present")


def changes() -> Iterator[Example]:
    chance = random.Random(0)
    written, background = labelled("changes"), lines_of("background")
    for line, label in written:
        yield from [Example(line, label)] * 6
        for _ in range(_COPIES):
            yield Example(_retyped(line, chance), label)
        for remark in chance.choices(background, k=3):
            yield Example(chance.choice(_JOINTS).join([remark.rstrip("."), line]), label)
    others = {line for name in (*FILES, "followup", "past", "pasted") for line in lines_of(name)}
    others = others.union(background).difference(example.text for example in written)
    for line in sorted(others) * 4:
        yield Example(_retyped(line, chance), "none")
    # A word or two, or none at all beside an attachment, ask for no diff.
    for line in sorted(others):
        yield Example(" ".join(line.split()[-chance.choice((1, 2, 3)) :]), "none")
    yield from [example for example in written if " " not in example.text] * _COPIES * 2
    yield from [Example("", "none")] * 200


EXAMPLES: dict[Name, Callable[[], Iterator[Example]]] = {
    "request": requests,
    "offer": offers,
    "past": pasts,
    "changes": changes,
}


def _is_command(line: str) -> bool:
    first = line.split()[0]
    is_verb = first.isalpha() and first not in {*STOP_WORDS, "please", "still", "whats", "ok"}
    return is_verb and line.isascii() and " " in line and "?" not in line


def _drawn_out(line: str, other: str, chance: random.Random) -> str:
    """Sometimes with the end of another message, since what a long one is about says little."""
    if len(line.split()) < 4 or chance.random() < 0.6:
        return line
    ending = " ".join(other.rstrip("?.").split()[2:])
    return f"{line.rstrip('?.')} {chance.choice(_LINKS)} {ending}" + (
        "?" if line.endswith("?") else ""
    )


def _misspelt(line: str, chance: random.Random) -> str:
    """A misspelt word also stands for every word that the messages lack."""
    words = line.split(" ")
    # Questions open with a few known words, so an unknown first word is mostly a verb.
    for at in range(0 if _is_command(line) else 1, len(words) if len(words) > 2 else 0):
        is_rare = words[at].isalpha() and words[at] not in STOP_WORDS
        if is_rare and chance.random() < 0.25:
            words[at] += "".join(chance.choices("qxzjkvw", k=4))
    return " ".join(words)


def _retyped(line: str, chance: random.Random) -> str:
    text = _misspelt(line, chance)
    if _is_command(line):
        text = chance.choice(_POLITE).format(text) if chance.random() < 0.3 else text
    elif line.startswith(("wh", "how", "is ", "are ", "does ", "can ", "could ")):
        text = text.rstrip("?") + chance.choice(("?", "?", ""))
    return chance.choice(_OPENERS) + text if chance.random() < 0.25 else text


def _in_company(
    text: str, pasted: list[str], remarks: list[list[str]], chance: random.Random
) -> str:
    """Sometimes among pastes and remarks that set the scene, which may run on into it."""
    if len(text.split()) < 2 or chance.random() < 0.5:
        return text
    kinds = chance.choices([pasted, *remarks], k=chance.choice((1, 1, 2, 3)))
    parts = [text, *map(chance.choice, kinds)]
    chance.shuffle(parts)
    joint = "\n" if pasted in kinds else chance.choice(_JOINTS)
    return joint.join(part.rstrip(".") for part in parts)
