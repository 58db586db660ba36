"""Reasoning that an open model writes into its text, between tags."""

import re
from collections.abc import Iterator

from chatcore.providers.protocol import Reasoning, Retract, Text

_TAGS = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning")},
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|><|start|>assistant<|channel|>final<|message|>",
}
_OPENERS = {closer: opener for opener, closer in _TAGS.items()}
_CLOSER = re.compile("|".join(map(re.escape, _OPENERS)))
_CLOSER_BEGUN = re.compile(
    "(?:{})\\Z".format(
        "|".join({re.escape(tag[:end]) for tag in _OPENERS for end in range(1, len(tag) + 1)})
    )
)
_LONGEST_TAG = max(map(len, _OPENERS))


class ThoughtTags:
    """Splits off the thought that a reply opens with.

    Many chat templates write the opening tag themselves, so that the reply has only the closing
    one. What came before it has then been sent as text already, and is retracted.
    """

    def __init__(self) -> None:
        self._state = "start"
        self._held = ""
        self._closer = ""
        self._said: list[str] = []

    def thought_came_apart(self) -> None:
        """The server parts thought from text itself, so a lone tag in the text is only text."""
        self._closer = self._closer or "none"

    def feed(self, text: str) -> Iterator[Text | Reasoning | Retract]:
        self._held += text
        if self._state == "start":
            self._start()
        if self._state == "unsure":
            yield from self._look_for_lone_closer()
        if self._state == "thinking":
            yield from self._think()
        if self._state == "gap":
            self._held = self._held.lstrip("\r\n")
            self._state = "text" if self._held else "gap"
        if self._state == "text" and self._held:
            yield Text(self._take(len(self._held)))

    def flush(self) -> Iterator[Text | Reasoning | Retract]:
        if self._state in ("start", "unsure") and not self._closer:
            yield from self._look_for_lone_closer(at_end=True)
        if held := self._take(len(self._held)):
            yield Reasoning(held) if self._state == "thinking" else Text(held)

    def _start(self) -> None:
        opening = self._held.lstrip()
        if opener := next(filter(opening.startswith, _TAGS), None):
            self._state, self._closer = "thinking", _TAGS[opener]
            self._held = opening.removeprefix(opener)
        elif not any(tag.startswith(opening) for tag in _TAGS):
            self._state = "text" if self._closer else "unsure"

    def _think(self) -> Iterator[Reasoning]:
        thought, closed, rest = self._held.partition(self._closer)
        if closed:
            self._state, self._held = "gap", rest
        else:
            thought = self._take(self._sure_length())
        if thought:
            yield Reasoning(thought)

    def _look_for_lone_closer(
        self, *, at_end: bool = False
    ) -> Iterator[Text | Reasoning | Retract]:
        found = _CLOSER.search(self._held)
        # The character after a tag helps to tell whether it is only being talked about.
        if not found or (found.end() == len(self._held) and not at_end):
            if text := self._take(self._sure_length()):
                self._said.append(text)
                yield Text(text)
            return
        before, after = (
            "".join([*self._said, self._held[: found.start()]]),
            self._held[found.end() :],
        )
        if _OPENERS[found[0]] in before or _is_quoted(before, after):
            self._state = "text"
            return
        self._state, self._held = "gap", after
        if self._said:
            yield Retract()
        if before:
            yield Reasoning(before)

    def _sure_length(self) -> int:
        """How much of what is held cannot be the start of a closing tag."""
        begun = _CLOSER_BEGUN.search(self._held, max(len(self._held) - _LONGEST_TAG, 0))
        return begun.start() if begun else len(self._held)

    def _take(self, length: int) -> str:
        taken, self._held = self._held[:length], self._held[length:]
        return taken


def _is_quoted(before: str, after: str) -> bool:
    """Whether a tag between these texts stands in code, in quotes or amid a sentence."""
    line = before.rpartition("\n")[2]
    in_fence = len(re.findall(r"^[ \t]*```", before, re.MULTILINE)) % 2 == 1
    in_edit = before.rfind("<<<<<<< ") > before.rfind(">>>>>>> ")
    in_quotes = line.count("`") % 2 == 1 or line.count('"') % 2 == 1 or line.endswith("'")
    amid_words = line.endswith(" ") and re.match(r"[ ,.;:?)]", after) is not None
    return in_fence or in_edit or in_quotes or amid_words
