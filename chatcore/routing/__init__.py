"""What a message asks for: an answer, a study or a change, and whether of the earlier turns."""

from chatcore.routing.classifier import looks_back, route

__all__ = ["looks_back", "route"]
