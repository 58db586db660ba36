"""Finding the code that a message is about."""

from chatcore.workspace.retrieval.needs import Gathered, IndexStatus, Need
from chatcore.workspace.retrieval.retriever import Retriever

__all__ = ["Gathered", "IndexStatus", "Need", "Retriever"]
