"""Connecting a running Chatcore to a provider: for /connect, and for the page's form."""

from msgspec.structs import replace

from chatcore.chat.core import Core
from chatcore.commands.call import Call, Choice, Outcome
from chatcore.providers import connect as providers
from chatcore.providers.connect import Connection
from chatcore.providers.protocol import KeyRefused
from chatcore.providers.rows import configured_rows
from chatcore.settings import load_settings


def connections(core: Core) -> list[Connection]:
    return providers.connections()


def connect(core: Core, provider: str = "", key: str = "", url: str = "") -> str:
    """Check the key or the address, keep it, and switch to one of its models. Blocks."""
    connected = core.loop.run(providers.connect(provider, key, url))
    _reload(core, connected.name)
    if not (name := connected.model_after(core.settings.model_for())):
        return connected.summary
    core.configure("defaults.model", name)
    model = core.choose_model(name)
    return f"{connected.summary} Now using {model.id}, on {model.destination}."


def disconnect(core: Core, provider: str) -> str:
    said = providers.disconnect(provider)
    _reload(core, provider.strip().lower())
    return said


def connect_command(call: Call) -> Outcome:
    if not call.argument:
        choices = tuple(
            Choice(row.label, f"/connect {row.name}", row.state) for row in connections(call.core)
        )
        return Outcome(
            "Pick a provider, or type /connect ADDRESS for any server.", choices=choices, connect=""
        )
    name, url, key = providers.parts_of(call.argument)
    try:
        return Outcome(connect(call.core, name, key, url))
    except KeyRefused as error:
        if key:
            raise
        target = f"{name} {url}".strip()
        return Outcome(
            f"{error.cause} To enter one unseen, run: chatcore config connect {target}",
            connect=target,
        )


def disconnect_command(call: Call) -> Outcome:
    return Outcome(disconnect(call.core, call.argument))


def _reload(core: Core, name: str) -> None:
    saved = load_settings()
    if core.models.registry.set_row(name, configured_rows(saved.providers).get(name)):
        core.settings = replace(core.settings, base_url="")
    chosen = core.settings.chosen_model
    if chosen.partition("/")[0] in core.settings.providers.keys() - saved.providers.keys():
        chosen = ""
    core.settings = replace(
        core.settings, providers=saved.providers, model=saved.model, chosen_model=chosen
    )
    core.announce()
