"""One streamed call to the language model."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from memlane.redaction import redact
from memlane_core.config.settings import Settings
from memlane_core.llm.offline import import_litellm

Message = dict[str, Any]
_SILENCE_SECONDS = 300  # a local model may have to be loaded first


class ModelFailed(Exception):
    pass


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Completion:
    message: Message
    """As it must be sent back: some providers sign their reasoning."""
    calls: tuple[ToolCall, ...]
    truncated: bool
    input_tokens: int
    output_tokens: int


class LanguageModel:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self._settings = settings
        self._importing: asyncio.Future[Any] | None = None

    async def ready(self) -> Any:
        self._importing = self._importing or asyncio.ensure_future(
            asyncio.to_thread(import_litellm)
        )
        return await asyncio.shield(self._importing)

    async def complete(
        self,
        messages: Sequence[Message],
        tools: Sequence[Message],
        hear: Callable[[str], Awaitable[None]],
        max_tokens: int | None = None,
    ) -> Completion:
        litellm = await self.ready()
        chunks = []
        try:
            stream = await litellm.acompletion(
                model=self.name,
                api_base=self._settings.model_api_base,
                api_key=self._settings.model_api_key,
                messages=list(messages),
                tools=list(tools) or None,
                max_tokens=max_tokens,
                stream=True,
                stream_options={"include_usage": True},
                timeout=_SILENCE_SECONDS,
                drop_params=True,
            )
            try:
                async for chunk in stream:
                    chunks.append(chunk)
                    if chunk.choices and (text := chunk.choices[0].delta.content):
                        await hear(text)
            finally:
                await stream.aclose()  # hanging up is what stops a model that was interrupted
            whole = litellm.stream_chunk_builder(chunks, messages=list(messages))
            choice = whole.choices[0]
        except Exception as error:  # each provider's library raises its own kinds
            cause = redact(" ".join(str(error).split()))[:500] or type(error).__name__
            raise ModelFailed(f"The model {self.name} failed: {cause}") from error
        return Completion(
            choice.message.model_dump(exclude_none=True),
            tuple(
                ToolCall(call.id, call.function.name or "", call.function.arguments or "{}")
                for call in choice.message.tool_calls or ()
            ),
            choice.finish_reason == "length",
            whole.usage.prompt_tokens,
            whole.usage.completion_tokens,
        )
