"""Finding the code that a message is about."""

from chatcore.retrieval.packing import excerpt
from chatcore.retrieval.request import CodeRequest, Gathered, IndexStatus
from chatcore.retrieval.retriever import Retriever

__all__ = ["CodeRequest", "Gathered", "IndexStatus", "Retriever", "excerpt"]
