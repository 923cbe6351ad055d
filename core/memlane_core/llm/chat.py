"""Calling a language model."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from memlane_core.config.settings import Settings
from memlane_core.llm import providers
from memlane_core.llm.errors import ModelError, ModelRefused, PromptTooLong, explain
from memlane_core.llm.litellm_loader import import_litellm
from memlane_core.llm.model_list import listing
from memlane_core.llm.providers import Endpoint, Message, Request
from memlane_core.llm.thinking import ThinkingFilter, without_thinking

Hear = Callable[[str], Awaitable[None]]
_THINKING_TOKENS = 16_000


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Completion:
    text: str
    """The answer, without the model's reasoning."""
    message: Message
    """The answer as it must be sent back, since some providers sign their reasoning."""
    calls: tuple[ToolCall, ...]
    finish_reason: str
    input_tokens: int
    output_tokens: int

    @property
    def truncated(self) -> bool:
        return self.finish_reason == "length"


class _CannotStream(Exception):
    pass


async def _unheard(_: str) -> None:
    pass


def _texts(node: object) -> Iterator[str]:
    """Yield the text of messages, whatever parts they are made of."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for item in node:
            yield from _texts(item)
    elif isinstance(node, dict):
        for name in ("content", "text", "tool_calls", "function", "arguments"):
            yield from _texts(node.get(name))


class LanguageModel:
    """Calls fail with a `ModelError`. `silence` is how long the model may send nothing."""

    def __init__(self, endpoint: Endpoint, silence: float) -> None:
        self.name = endpoint.name
        self.endpoint = endpoint
        self.last_used: float | None = None
        """When litellm was last asked for, by the monotonic clock."""
        self._silence = silence
        self._importing: asyncio.Future[Any] | None = None
        self._streams = True
        self._formats_refused = 0

    @classmethod
    def configured(cls, settings: Settings) -> Self:
        endpoint = Endpoint(settings.model or "", settings.model_api_base, settings.model_api_key)
        return cls(endpoint, settings.model_timeout)

    async def ready(self) -> Any:
        """Load litellm, which takes seconds the first time, and return it."""
        self.last_used = time.monotonic()
        self._importing = self._importing or asyncio.ensure_future(
            asyncio.to_thread(import_litellm)
        )
        return await asyncio.shield(self._importing)

    @contextmanager
    def _explained(self, request: Request) -> Iterator[None]:
        try:
            yield
        except ModelError:
            raise
        except Exception as error:  # noqa: BLE001  (each provider's library has its own kinds)
            sent = list(_texts(request["messages"]))
            # The cause is left off, because it may quote the conversation and would be logged.
            raise explain(error, self.name, sent, self.endpoint.api_key) from None

    async def send(self, request: Request) -> Any:
        """Send a request in OpenAI's form, and return litellm's reply.

        If the request has `stream`, read the reply with `chunks`.
        """
        litellm = await self.ready()
        with self._explained(request):
            async with asyncio.timeout(self._silence):
                arguments = providers.fitted(self.endpoint, request)
                return await litellm.acompletion(**arguments, timeout=self._silence)

    async def chunks(self, stream: Any, request: Request) -> AsyncGenerator[Any]:
        """Yield a streamed reply for as long as the model goes on sending it."""
        try:
            while True:
                with self._explained(request):
                    async with asyncio.timeout(self._silence):
                        chunk = await anext(stream, None)
                if chunk is None:
                    return
                yield chunk
        finally:
            await stream.aclose()  # Hanging up is what stops a model that was interrupted.

    async def _unstreamed(self, stream: Any, request: Request) -> Any:
        """Read the whole answer that an OpenAI-compatible server sent in place of a stream.

        litellm would drop it, and the prompt would have to be sent and paid for again.
        """
        source = getattr(stream, "completion_stream", None)
        response = getattr(source, "response", None) or getattr(source, "http_response", None)
        if not response or self.endpoint.route()[0] not in providers.OPENAI_WIRE:
            return None
        if not response.headers.get("content-type", "").startswith("application/json"):
            return None
        async with aclosing(response):
            with self._explained(request):
                async with asyncio.timeout(self._silence):
                    body = await response.aread()
                # Some servers give their streams this content type too.
                if not body.lstrip().startswith(b"{"):
                    return None
                return (await self.ready()).ModelResponse(**{"choices": []} | response.json())

    async def _streamed(self, request: Request, hear: Hear) -> Any:
        try:
            usage = {"include_usage": True}
            stream = await self.send(request | {"stream": True, "stream_options": usage})
        except ModelRefused as error:
            # OpenAI streams some models only to organisations that it has verified.
            raise _CannotStream if "stream" in str(error) else error from None
        if whole := await self._unstreamed(stream, request):
            return await self._heard(whole, hear)
        received, thinking = [], ThinkingFilter()
        async with aclosing(self.chunks(stream, request)) as chunks:
            async for chunk in chunks:
                received.append(chunk)
                if chunk.choices and (text := thinking.feed(chunk.choices[0].delta.content or "")):
                    await hear(text)
        if rest := thinking.finish():
            await hear(rest)
        with self._explained(request):
            whole = (await self.ready()).stream_chunk_builder(received, request["messages"])
        message = whole.choices[0].message if whole and whole.choices else None
        spoke = message and (message.content or message.tool_calls)
        # litellm finds no chunks in a reply that is not a stream.
        if not (spoke or (message and getattr(stream, "received_finish_reason", None))):
            raise _CannotStream
        return whole

    async def _whole(self, request: Request, hear: Hear) -> Any:
        if self._streams:
            try:
                return await self._streamed(request, hear)
            except _CannotStream:
                pass
        return await self._heard(await self.send(request), hear)

    async def _heard(self, whole: Any, hear: Hear) -> Any:
        if not whole.choices:
            raise ModelError(f"The model {self.name} sent no answer.")
        if text := without_thinking(whole.choices[0].message.content or ""):
            self._streams = False
            await hear(text)
        return whole

    async def complete(
        self,
        messages: Sequence[Message],
        tools: Sequence[Message] = (),
        hear: Hear = _unheard,
        **options: Any,
    ) -> Completion:
        """Ask for an answer. It is streamed, so that a slow model is not taken for a dead one."""
        await self.ready()
        request = {"messages": list(messages), "tools": list(tools) or None}
        whole = await self._whole(request | providers.least_thinking(self.endpoint) | options, hear)
        choice, usage = whole.choices[0], getattr(whole, "usage", None)
        return Completion(
            without_thinking(choice.message.content or ""),
            choice.message.model_dump(exclude_none=True),
            tuple(
                ToolCall(call.id, call.function.name or "", call.function.arguments or "{}")
                for call in choice.message.tool_calls or ()
            ),
            choice.finish_reason,
            getattr(usage, "prompt_tokens", 0),
            getattr(usage, "completion_tokens", 0),
        )

    async def structured(
        self, messages: Sequence[Message], schema: dict[str, Any], answer_tokens: int
    ) -> Completion:
        """Ask for JSON, in the strictest way that the server takes. The caller must check it.

        For OpenAI, every field of `schema` must be required, and no others allowed.
        """
        await self.ready()
        listed = listing(self.name)
        # Reasoning is counted against the same limit as the answer.
        room = answer_tokens + (_THINKING_TOKENS if listed.get("supports_reasoning") else 0)
        options: Request = {"max_tokens": min(room, listed.get("max_output_tokens") or room)}
        if not listed.get("supports_reasoning"):
            options["temperature"] = 0
        elif self.endpoint.route()[0] in ("openai", "azure", "gemini"):
            options["reasoning_effort"] = "low"
        named = {"name": "reply", "strict": True, "schema": schema}
        formats = [{"type": "json_schema", "json_schema": named}, {"type": "json_object"}, None]
        for number in range(self._formats_refused, len(formats)):
            try:
                answer = await self.complete(messages, response_format=formats[number], **options)
            except ModelRefused as error:
                if isinstance(error, PromptTooLong) or formats[number] is None:
                    raise
            else:
                self._formats_refused = number
                return answer
        raise AssertionError
