"""The model and the limits. A change goes to the config file too."""

from chatcore.providers.registry import Offer
from chatcore.settings import Settings, list_settings
from chatcore.web.tab import Tab

_LIMITS = ("defaults.chat_max_tokens", "defaults.max_reply", "defaults.chat_max_messages")


def models(tab: Tab, *, nearby: bool = False) -> list[Offer]:
    """The first screen asks for those nearby: no hosted provider hears of a mere visit."""
    return tab.core.loop.run(tab.core.models.registry.offers(nearby=nearby))


def choose_model(tab: Tab, *, name: str) -> str:
    """Returns what the user should know of it, such as that its server does not list it."""
    core = tab.core
    chosen = core.choose_model(name, remember=True)
    return core.loop.run(core.models.registry.checked(chosen.id)).note


def connect_target(tab: Tab, *, message: str) -> str:
    """Where the connect form begins, after that reply was refused for its key."""
    model = tab.session.message(message).model or tab.core.settings.model_for() or ""
    return tab.core.models.registry.connect_target(model)


def set_effort(tab: Tab, *, effort: str) -> None:
    tab.core.configure("defaults.effort", effort)


def limits_of(settings: Settings) -> dict[str, object]:
    """As they are typed, by their names in the config file."""
    listed = list_settings(settings)
    return {name: listed[name] for name in _LIMITS}
