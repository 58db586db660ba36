"""What a message asks for: an answer, a study or a change, and whether of the earlier turns."""

from chatcore.routing.classifier import looks_back, only_goes_on, route

__all__ = ["looks_back", "only_goes_on", "route"]
