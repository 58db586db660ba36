"""Chat with a code repository. Names load on first use, so importing this costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chatcore.errors import ChatcoreError, MessageTooLong
    from chatcore.history.files import read_conversations
    from chatcore.history.messages import Conversation, Message, Usage
    from chatcore.library import Chat
    from chatcore.prompt.assemble import Prompt
    from chatcore.prompt.trim import trim
    from chatcore.providers.protocol import Provider, ProviderError

__all__ = [
    "Chat",
    "ChatcoreError",
    "Conversation",
    "Message",
    "MessageTooLong",
    "Prompt",
    "Provider",
    "ProviderError",
    "Usage",
    "read_conversations",
    "trim",
]

_HOMES = {
    "errors": ("ChatcoreError", "MessageTooLong"),
    "history.files": ("read_conversations",),
    "history.messages": ("Conversation", "Message", "Usage"),
    "library": ("Chat",),
    "prompt.assemble": ("Prompt",),
    "prompt.trim": ("trim",),
    "providers.protocol": ("Provider", "ProviderError"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"chatcore.{module}"), name)
    raise AttributeError(f"module 'chatcore' has no attribute {name!r}")
