"""The model for a turn and its budget, corrected by what its server has reported."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from chatcore.history.messages import Usage, now
from chatcore.prompt.budget import CAUTIOUS_REPLY, Budget, Limits
from chatcore.providers.prices import priced
from chatcore.providers.protocol import ModelInfo, PromptTooLong, Provider
from chatcore.providers.registry import Model, Registry
from chatcore.providers.rows import configured_rows
from chatcore.settings import Settings
from chatcore.tokens import count_tokens

_TELLING_SIZE = 300
"""In a shorter prompt the server's template outweighs the difference between tokenizers."""
_LARGEST_RATIO = 3.0
_RATIO_STEP = 0.04
"""Smaller changes are ignored: each one moves the budget, and with it the cached prefix."""
_SMALLEST_WINDOW = 512


class ModelFit(Struct, frozen=True):
    """What a prompt is fitted to."""

    id: str
    info: ModelInfo
    budget: Budget


class ModelInUse(ModelFit, frozen=True):
    model: Model
    limits: Limits


class _Learnt(Struct, frozen=True):
    ratio: float = 1.0
    window: int | None = None
    refuses_tools: bool = False
    vision: bool | None = None


class Models:
    def __init__(self, settings: Settings, custom: Mapping[str, Provider]) -> None:
        self.registry = _registry(settings, custom)
        self._learnt: dict[str, _Learnt] = {}
        self.chosen_at = now() if settings.has_model_flag else ""
        """When the user last chose a model in this run."""

    async def pick(self, settings: Settings, name: str | None) -> ModelInUse:
        model = await self.registry.resolve(name)
        info = await model.provider.describe(model.name)
        learnt = self._learnt.get(model.id, _Learnt())
        info = replace(
            info,
            window=learnt.window or info.window,
            tools=info.tools and not learnt.refuses_tools,
            vision=learnt.vision if info.vision is None else info.vision,
        )
        limits = limits_of(settings)
        return ModelInUse(model.id, info, Budget.of(info, limits, learnt.ratio), model, limits)

    def spent(self, pick: ModelInUse, ours: int, output: str, reported: Usage | None) -> Usage:
        """What one request of `ours` tokens by our count cost: as reported, or else estimated."""
        if reported and reported.prompt_tokens:
            self._learn_count(pick.model, ours, reported.prompt_tokens)
            return priced(pick.model, reported)
        corrected = pick.budget.corrected
        return priced(pick.model, Usage(corrected(ours), corrected(count_tokens(output))))

    def _learn_count(self, model: Model, ours: int, theirs: int) -> None:
        """The ratio never goes below 1, so that a prompt fits by either count."""
        if ours < _TELLING_SIZE:
            return
        seen = min(max(theirs / ours, 1.0), _LARGEST_RATIO)
        known = self._learnt.get(model.id, _Learnt()).ratio
        if seen > known:
            self._learn(model, ratio=seen + _RATIO_STEP / 2)
        elif seen < known - 2 * _RATIO_STEP:
            self._learn(model, ratio=(seen + known) / 2)

    def without_tools(self, pick: ModelInUse) -> ModelInUse:
        self._learn(pick.model, refuses_tools=True)
        return replace(pick, info=replace(pick.info, tools=False))

    def refitted(self, pick: ModelInUse, ours: int, error: PromptTooLong) -> ModelInUse:
        """A smaller budget, after the server refused a prompt of `ours` tokens by our count.

        Raises `error` if no smaller one is worth trying.
        """
        if error.prompt_tokens:
            self._learn_count(pick.model, ours, error.prompt_tokens)
        ratio = self._learnt.get(pick.model.id, _Learnt()).ratio

        def under(window: int) -> ModelInUse:
            info = replace(pick.info, window=window)
            return replace(pick, info=info, budget=Budget.of(info, pick.limits, ratio))

        if error.window and (stated := under(error.window)).budget != pick.budget:
            self._learn(pick.model, window=error.window)
            return stated
        # Some servers count the room for the reply too, and most windows are a power of two.
        refused = int(ours * ratio) + min(pick.budget.reply_tokens, CAUTIOUS_REPLY)
        if refused <= _SMALLEST_WINDOW:
            raise error
        return under(2 ** ((refused - 1).bit_length() - 1))

    def keep_window(self, pick: ModelInUse) -> None:
        """A guessed window is kept only once it has worked."""
        self._learn(pick.model, window=pick.info.window)

    def keep_vision(self, pick: ModelInUse) -> None:
        """That a model cannot see is kept only once leaving out the pictures has worked."""
        self._learn(pick.model, vision=pick.info.vision)

    def _learn(self, model: Model, **facts: Any) -> None:
        self._learnt[model.id] = replace(self._learnt.get(model.id, _Learnt()), **facts)


def limits_of(settings: Settings) -> Limits:
    return Limits(settings.max_tokens, settings.max_messages, settings.max_reply)


def _registry(settings: Settings, custom: Mapping[str, Provider]) -> Registry:
    provider, slash, _ = (settings.model_for() or "").partition("/")
    return Registry(
        extra=configured_rows(settings.providers),
        base_url=settings.base_url or None,
        base_url_provider=provider if slash else "openai",
        custom=custom,
    )
