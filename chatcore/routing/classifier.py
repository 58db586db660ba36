"""A linear model over the features of a message."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from chatcore.history.messages import Intent
from chatcore.routing.features import features

INTENTS: tuple[Intent, ...] = ("query", "research", "edit")
WEIGHTS_FILE = Path(__file__).with_name("weights.json")

Weights = Mapping[str, Sequence[int]]
"""For each feature, what it adds to the score of each intent."""

_REPLY_END = 400
_OFFER = re.compile(
    r"\b(?:(?:like|want|need) me to|(?:shall|should|can|may) (?:i|we)|i (?:can|could)"
    r"|(?:happy|glad) to|(?:would you like|do you want)(?! me)(?: to)?)"
    r"(?: (?:also|now|go ahead and))? ((?:[^.?!\n]|\.(?=\w))+)",
    re.IGNORECASE,
)


@cache
def _shipped_weights() -> Weights:
    weights: Weights = json.loads(WEIGHTS_FILE.read_bytes())
    return weights


def best_intent(found: set[str], weights: Weights) -> Intent:
    rows = [weights[feature] for feature in found if feature in weights]
    scores = [sum(column) for column in zip(*rows, strict=True)]
    return INTENTS[scores.index(max(scores))]


def route(text: str, previous: Intent | None = None, last_reply: str = "") -> Intent:
    """The intent of `text`, given the intent of the turn before and that turn's reply."""
    if not text.strip():
        return "query"
    weights = _shipped_weights()
    # "Yes" takes up the reply's closing offer, which reads like a request of its own.
    offers = _OFFER.findall(last_reply[-_REPLY_END:])
    context = best_intent(features(offers[-1]), weights) if offers else previous
    return best_intent(features(text, context), weights)
