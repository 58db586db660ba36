"""What the core asks of a model provider, and what a provider may answer."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from msgspec import Struct

from chatcore.errors import ChatcoreError
from chatcore.history.messages import Usage
from chatcore.settings import Effort

SMALL_PARAMETERS = 5_000_000_000


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema object."""


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: dict[str, Any]
    problem: str = ""
    """Why the call cannot be run, in words for the model. Its arguments are then empty."""


class Image(Struct, frozen=True):
    media_type: str
    data: str
    """In Base64."""


class PromptMessage(TypedDict):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: NotRequired[Sequence[ToolCall]]
    """On an assistant message."""
    answers: NotRequired[ToolCall]
    """On a tool message: the call that it is the result of."""
    echo: NotRequired[Any]
    """On an assistant message: the `Finish.echo` of that step, while all before it is unchanged."""
    images: NotRequired[Sequence[Image]]
    """On a user message."""


class Request(Struct, frozen=True):
    model: str
    """The name without its provider."""
    messages: Sequence[PromptMessage]
    """At most one system message, first. The next request most likely repeats all of them."""
    reply_tokens: int
    window: int
    """Prompt budget plus reply room. It stays the same from turn to turn."""
    tools: Sequence[Tool] = ()
    may_call_tools: bool = True
    """False if the model must now answer in words. The tools stay, and with them the cache."""
    cache_key: str = ""
    effort: Effort | None = None
    """How hard to think, for a model that can be told. None leaves it to the model."""


class Text(Struct, frozen=True):
    text: str


class Reasoning(Struct, frozen=True):
    text: str


class Retract(Struct, frozen=True):
    """The `Text` of this reply so far is void: it has turned out to be a thought or a tool call.

    What it really was follows, with any part that still stands as text.
    """


class Progress(Struct, frozen=True):
    """A wait that the user should see, such as a download or the model reading the prompt."""

    label: str
    fraction: float | None = None
    stalled: bool = False
    """The model has been silent so long that the user may want to stop, or choose another."""


class Busy(Struct, frozen=True):
    """A sign of life from a model that has nothing to show yet. It ends at the stall watch."""

    doing: str


class Note(Struct, frozen=True):
    """Something to tell the user once, such as a fallback or a setting that was refused."""

    text: str


class Finish(Struct, frozen=True):
    reason: Literal["stop", "length", "tools", "filtered"] = "stop"
    """With "length" too, calls may have come: the one that was cut off has a `problem`."""
    usage: Usage | None = None
    echo: Any = None
    """Plain JSON data, such as signed thinking, that the same model wants back with this step."""


Delta = Text | Reasoning | Retract | ToolCall | Progress | Busy | Note | Finish


class ModelInfo(Struct, frozen=True):
    window: int | None = None
    """The context window in tokens; None where it cannot be found out."""
    max_reply: int | None = None
    tools: bool = False
    prompt_speed: float | None = None
    """Prompt tokens read a second, for a model slow enough that it matters."""
    vision: bool | None = None
    """Whether it takes pictures; None where that cannot be found out."""
    affordable_window: int | None = None
    """Less than `window`, where the memory or the speed of the model's machine is the limit."""
    parameters: int | None = None
    """How many weights it has, where its server or its name tells."""

    @property
    def is_small(self) -> bool:
        """Such a model cannot follow an edit format, and loses its way in a long prompt."""
        return self.parameters is not None and self.parameters < SMALL_PARAMETERS


class Provider(Protocol):
    def stream(self, request: Request) -> AsyncIterator[Delta]:
        """One attempt at a reply. Raises ProviderError; closing the iterator abandons it."""

    async def describe(self, model: str) -> ModelInfo: ...

    async def models(self) -> list[str]: ...


class ProviderError(ChatcoreError):
    def __init__(
        self, message: str, *, retryable: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after


class PromptTooLong(ProviderError):
    """The server refused the prompt's size. The counts are the server's own, where it gave any."""

    def __init__(
        self, message: str, *, prompt_tokens: int | None = None, window: int | None = None
    ) -> None:
        super().__init__(message)
        self.prompt_tokens = prompt_tokens
        self.window = window


class KeyRefused(ProviderError):
    """The key is missing or wrong, which /connect mends."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause


class ToolsRefused(ProviderError):
    """The server takes no tools for this model; the same request works without them."""
