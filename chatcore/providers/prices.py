"""What a request has cost."""

from msgspec.structs import replace

from chatcore.history.messages import Usage
from chatcore.providers.catalogue import catalogued_cost
from chatcore.providers.registry import Model


def priced(model: Model, usage: Usage) -> Usage:
    """`usage` with its cost, if it had none and the price is known. The first call is slow."""
    if usage.cost is not None or not model.hosted:
        return usage
    return replace(usage, cost=catalogued_cost(model.destination, model.name, usage))
