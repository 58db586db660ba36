"""The embedded model."""

from collections.abc import AsyncGenerator

from chatcore.providers.protocol import Delta, ModelInfo, Note, Progress, ProviderError, Request

STARTER = "Qwen2.5-Coder-1.5B-Instruct"


class Embedded:
    async def prepare(self, model: str) -> AsyncGenerator[Progress | Note]:
        yield Progress("Loading")
        raise ProviderError("The embedded model is not built yet.")

    async def stream(self, request: Request) -> AsyncGenerator[Delta]:
        yield Progress("Loading")
        raise ProviderError("The embedded model is not built yet.")

    async def describe(self, model: str) -> ModelInfo:
        return ModelInfo()

    async def models(self) -> list[str]:
        return [STARTER]

    def in_use_for(self, model: str) -> str:
        return model

    def note(self, model: str) -> str:
        return ""

    async def aclose(self) -> None:
        pass
