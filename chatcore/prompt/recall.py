"""Bringing back the turns that left the window, when a question bears on them."""

import math
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass

from chatcore.history.messages import Message
from chatcore.history.words import STOP_WORDS, character_pairs, stems, words
from chatcore.tokens import count_tokens

_HEADING = "Quoted from earlier in this conversation:\n"


@dataclass(frozen=True)
class Recalled:
    text: str = ""
    ids: tuple[str, ...] = ()
    tokens: int = 0


def _terms(text: str) -> set[str]:
    return {*stems(w for w in words(text) if w not in STOP_WORDS), *character_pairs(text)}


class Recall:
    def __init__(self) -> None:
        self._ids: list[str] = []
        self._postings: defaultdict[str, list[int]] = defaultdict(list)

    def strength(self, branch: Sequence[Message], before: int, question: str) -> float:
        if len(_terms(question) - {"yes", "thank", "ok"}) == 0:
            return 0.0
        return min(max(self._scores(branch, before, question).values(), default=0) / 6, 1.0)

    def select(
        self,
        branch: Sequence[Message],
        before: int,
        question: str,
        max_tokens: int,
        skip: Container[str] = (),
    ) -> Recalled:
        scores = self._scores(branch, before, question)
        lines, room = {}, max_tokens - count_tokens(_HEADING) - 4
        for at in sorted(scores, key=lambda at: -scores[at])[:300]:
            message = branch[at]
            line = f"[{message.timestamp[:10]}] {message.role}: {message.content.strip()}\n"
            usable = message.id not in skip and message.status in ("done", "cut")
            if usable and (cost := count_tokens(line)) <= room:
                lines[at] = line
                room -= cost
        if not lines:
            return Recalled()
        text = _HEADING + "".join(lines[at] for at in sorted(lines))
        return Recalled(text, tuple(branch[at].id for at in sorted(lines)), count_tokens(text))

    def _scores(self, branch: Sequence[Message], before: int, question: str) -> dict[int, float]:
        shared = min(len(self._ids), before)
        if shared and self._ids[shared - 1] != branch[shared - 1].id:
            self._ids, self._postings = [], defaultdict(list)
        for at in range(len(self._ids), before):
            self._ids.append(branch[at].id)
            for term in _terms(branch[at].content):
                self._postings[term].append(at)
        scores: defaultdict[int, float] = defaultdict(float)
        for term in _terms(question):
            for at in self._postings.get(term, ()):
                for near, share in ((at - 1, 0.4), (at, 1), (at + 1, 0.4)):
                    if 0 <= near < before:
                        scores[near] += share * math.log(1 + before / len(self._postings[term]))
        return scores
