"""Finding the code that a message is about."""

from chatcore.retrieval.packing import excerpt
from chatcore.retrieval.request import NAMED_REASON, CodeRequest, Gathered, IndexStatus
from chatcore.retrieval.retriever import Retriever

__all__ = ["NAMED_REASON", "CodeRequest", "Gathered", "IndexStatus", "Retriever", "excerpt"]
