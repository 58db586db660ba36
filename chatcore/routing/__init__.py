"""What a message asks for: an answer, a study or a change, and what it refers to."""

from chatcore.routing.classifier import looks_back, only_goes_on, route
from chatcore.routing.reviews import review_in

__all__ = ["looks_back", "only_goes_on", "review_in", "route"]
