"""The model and the limits. A change goes to the config file too."""

from typing import Literal

from chatcore.providers.registry import Offer
from chatcore.web.tab import Tab


def models(tab: Tab) -> list[Offer]:
    return tab.core.offers()


def choose_model(tab: Tab, *, name: str) -> None:
    tab.core.choose_model(name, remember=True)


def set_limit(tab: Tab, *, name: Literal["max_tokens", "max_messages"], value: str) -> None:
    tab.core.configure(f"defaults.chat_{name}", value)
