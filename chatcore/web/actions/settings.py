"""The model and the limits. A change goes to the config file too."""

from typing import Literal

from chatcore.providers.registry import Offer
from chatcore.web.tab import Tab


def models(tab: Tab, *, nearby: bool = False) -> list[Offer]:
    """The first screen asks for those nearby: no hosted provider hears of a mere visit."""
    return tab.core.loop.run(tab.core.models.registry.offers(nearby=nearby))


def choose_model(tab: Tab, *, name: str) -> None:
    tab.core.choose_model(name, remember=True)


def set_limit(tab: Tab, *, name: Literal["max_tokens", "max_messages"], value: str) -> None:
    tab.core.configure(f"defaults.chat_{name}", value)
