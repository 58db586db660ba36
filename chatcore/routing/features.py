"""A message as the set of facts that the classifier weighs."""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise

from chatcore.history.messages import Intent
from chatcore.routing.vocabulary import FILLERS, WORD_CLASS

# The request stands before or after whatever was pasted, so the middle is never read.
_EDGE_CHARACTERS = 1200
_EDGE_SENTENCES = 3
_SENTENCE_WORDS = 40
# A longer message says what it wants, whatever came before it.
_SHORT_WORDS = 5

_ERROR = re.compile(
    r"Traceback \(|(?:Error|Exception|Warning)(?::|$| in )|^\W*(?:error|warning|panic|fatal)[:\[]"
    r"|\b(?:FAILED|FAIL|ERROR|ERR)\b|\w[:(]\d+[:,]\d|: (?:error|line \d)|core dumped",
    re.MULTILINE,
)
_PASTED_LINE = re.compile(r"\s{2}|\t|\s*(?:[$>#{}\[\]<|+]|E  |[-=_]{3})|.*(?:[{};]|\):)\s*$")
_SENTENCE_END = re.compile(r"(?<=[.?!;])\s+|\n")
_BULLETS = "-*•0123456789.) "
_WORD = re.compile(r"`[^`]*`|\"[^\"]*\"|[?,:]|[^\s?,`\"]*[^\s?,:.!;`\"]")
_PLAIN = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_PUNCTUATION = str.maketrans(
    {"’": "'", "¿": "", "。": ". ", "？": "? ", "！": "! ", "，": ", ", "：": ": "}
)
# From here on come Japanese, Chinese and Korean, in which each character is read as a word.
_FIRST_SYLLABLE = "\u3041"
_CLAUSE_BREAKS = frozenset((",", ":", "and", "then", "so", "but"))


def features(text: str, context: Intent | None = None) -> set[str]:
    """`context` is what a bare "yes" or "go on" would ask for."""
    prose, pasted = _split(text)
    parts = [part for part in _SENTENCE_END.split(prose) if _WORD.search(part.lstrip(_BULLETS))]
    del parts[_EDGE_SENTENCES:-_EDGE_SENTENCES]
    sentences = list(map(_words, parts))
    found = {"bias", *pasted}
    for words in sentences:
        found.update(_of_sentence(words))
    if not sentences:
        return found | {f"only {kind}" for kind in pasted}
    asks = any("?" in words for words in sentences)
    found.add(f"last {_shape(_opening(sentences[-1]), 1)} {'?' in sentences[-1]}")
    found.add(f"first {_shape(_opening(sentences[0]), 1)} {asks}")
    words = [word for sentence in sentences for word in sentence if word not in ",:"]
    if len(words) <= _SHORT_WORDS and not pasted:
        found.update(f"{context}+{word}" for word in (*words, *map(_class_of, words), "short"))
        found.add(f"{context}+={' '.join(words)}")
        if not any(_class_of(word) in ("CHANGE", "TELL", "STUDY", "WH", "BE") for word in words):
            found.add(f"{context}+no request")
    return found


def _split(text: str) -> tuple[str, set[str]]:
    """The writer's own words, and the kinds of thing that were pasted among them."""
    if len(text) > 2 * _EDGE_CHARACTERS:
        start, end = text[:_EDGE_CHARACTERS], text[-_EDGE_CHARACTERS:]
        in_fence = "```\n" * (text.count("```", _EDGE_CHARACTERS, -_EDGE_CHARACTERS) % 2)
        text = f"{start}\n{in_fence}{end}"
    prose, pasted, fenced = [], set(), False
    for line in text.translate(_PUNCTUATION).strip().splitlines():
        is_fence = line.count("```") % 2 == 1
        if error := _ERROR.search(line):
            pasted.add("pasted error")
        if is_fence and not fenced:
            prose.append(line.partition("```")[0])
        if fenced or is_fence or _PASTED_LINE.match(line):
            pasted.add("pasted code")
        elif not error or _is_request(line):
            prose.append(line)
        fenced ^= is_fence
    return "\n".join(prose), pasted


def _is_request(line: str) -> bool:
    """Whether a line that quotes an error is also the writer's own."""
    opener = _shape(_opening(_words(line)), 1)
    return opener in ("CHANGE", "TELL", "WH", "BE", "MODAL", "i") or line.rstrip().endswith("?")


def _words(sentence: str) -> list[str]:
    spaced = "".join(f" {sign} " if sign >= _FIRST_SYLLABLE else sign for sign in sentence)
    tokens = _WORD.findall(spaced.lstrip(_BULLETS))
    if len(tokens) > _SENTENCE_WORDS:
        del tokens[_SENTENCE_WORDS - 1 : -1]
    return [_plain(token.strip("()'*") or token) for token in tokens]


def _plain(token: str) -> str:
    if token in "?,:":
        return token
    if not _PLAIN.fullmatch(token) or re.search("[a-z][A-Z]", token):
        return "CODE"
    word = token.lower()
    return word.replace("'", "") if word in ("what's", "where's", "let's", "don't") else word


def _class_of(word: str) -> str:
    if word in ("i", "we", "you", "do", "dont", "me", "there", "lets", "CODE", "?", ","):
        return word
    return WORD_CLASS.get(word, "WORD")


def _opening(words: list[str]) -> list[str]:
    return list(dropwhile(lambda word: word in FILLERS or word in ",:", words)) or words


def _shape(words: list[str], length: int) -> str:
    return " ".join(map(_class_of, words[:length]))


def _of_sentence(words: list[str]) -> Iterator[str]:
    opening = _opening(words)
    yield from opening
    yield from (f"has {_class_of(word)}" for word in opening)
    yield from map(" ".join, pairwise(opening))
    for length in (1, 2, 3):
        yield "^" + " ".join(opening[:length])
        yield f"^^{_shape(opening, length)}"
    yield f"^^{_shape(opening, 1)} … {opening[-1] == '?'}"
    yield f"^{opening[0]} {_shape(opening[1:], 1)}"
    yield f"^{' '.join(opening[:2])} {_shape(opening[2:], 1)}"
    for at, word in enumerate(opening[:-1], start=1):
        if word in _CLAUSE_BREAKS:
            clause = _opening(opening[at:])
            yield from (f"{word}^{_shape(clause, 1)}", f",^^{_shape(clause, 2)}")
