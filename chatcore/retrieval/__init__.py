"""Finding the code that a message is about."""

from chatcore.retrieval.needs import Gathered, IndexStatus, Need
from chatcore.retrieval.retriever import Retriever

__all__ = ["Gathered", "IndexStatus", "Need", "Retriever"]
