"""Four small linear models, which `python -m chatcore.routing.training` fits."""

import math
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct, json

from chatcore.history.messages import Intent
from chatcore.routing.features import features, sentences_of
from chatcore.workspace.changes import ReviewKind

INTENTS: tuple[Intent, ...] = ("query", "research", "edit")
SCALE = 20
"""Weights are log-odds times this, so that they can be whole numbers."""

Name = Literal["request", "offer", "past", "changes"]
"""What a message asks for, what a reply offers to do, whether a message is about the past, and
which of the repo's changes it is about."""

_REPLY_END = 400
_CHANGES: tuple[ReviewKind, ...] = ("any", "uncommitted", "staged", "branch", "commit")


class Model(Struct, frozen=True):
    labels: list[str]
    weights: dict[str, list[int]]
    """For each feature, what it adds to the score of each label."""

    def chances(self, text: str) -> dict[str, float]:
        rows = filter(None, map(self.weights.get, features(text, self.weights)))
        scores = [sum(column) for column in zip(*rows, strict=True)]
        odds = [math.exp((score - max(scores)) / SCALE) for score in scores]
        return {label: each / sum(odds) for label, each in zip(self.labels, odds, strict=True)}

    def label(self, text: str) -> str:
        chances = self.chances(text)
        return max(chances, key=chances.__getitem__)


def file_of(name: Name) -> Path:
    return Path(__file__).with_name("weights") / f"{name}.json"


@cache
def _model(name: Name) -> Model:
    return json.decode(file_of(name).read_bytes(), type=Model)


def route(text: str, previous: Intent | None = None, last_reply: str = "") -> Intent:
    """The intent of `text`, given the intent of the turn before and that turn's reply."""
    label = _model("request").label(text) if text.strip() else "query"
    # "Yes" asks for nothing itself. It takes up the reply's closing offer, or else goes on.
    if label not in INTENTS and (closing := sentences_of(last_reply[-_REPLY_END:])):
        label = _model("offer").label(" ".join(closing[-2:]))
    return next((intent for intent in INTENTS if intent == label), previous or "query")


def only_goes_on(text: str) -> bool:
    """Whether the last reply alone gives it a meaning, as with "yes" or "the second one"."""
    return _model("request").label(text) not in INTENTS


def looks_back(text: str) -> float:
    """The chance that it speaks of the conversation itself, as "what did we decide?" does."""
    return _model("past").chances(text)["past"]


def kind_of_changes(text: str) -> tuple[ReviewKind, float]:
    """The changes that it most likely asks about, and the chance that it asks about any."""
    chances = _model("changes").chances(text)
    return max(_CHANGES, key=chances.__getitem__), 1 - chances["none"]
