"""What a message asks for: an answer, a study of the repo, or a change to it."""

from chatcore.routing.classifier import route

__all__ = ["route"]
