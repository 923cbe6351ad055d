"""Chooses the model for a request to the proxy, and encodes its answer for the client."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from memlane.errors import NotFound, Unavailable
from memlane_core.config.settings import split_list
from memlane_core.llm import forwarding
from memlane_core.llm.errors import ModelError
from memlane_core.llm.forwarding import Forwarder
from memlane_core.llm.litellm_loader import import_litellm
from memlane_core.llm.providers import Endpoint
from memlane_gateway import replies
from memlane_gateway.proxy.protocols import CHAT, MESSAGES, RESPONSES, Body, Protocol
from memlane_gateway.proxy.responses import KEPT_SECONDS
from memlane_gateway.settings import GatewaySettings

DEFAULT_MODEL = "memlane"
_LIST_SECONDS = 4
_PASSED_HEADERS = ("content-type", "retry-after", "x-request-id", "x-ratelimit-", "x-should-retry")
_MALFORMED = (ValueError, LookupError, TypeError)
_AS_JSON = {"content-type": "application/json"}
_AS_EVENTS = {"content-type": "text/event-stream"}


async def _nothing() -> None:
    pass


def _not_on_offer(name: str) -> NotFound:
    return NotFound(f"model: the model {name[:100]} is not on offer; see /v1/models.")


class UpstreamResponse(NamedTuple):
    """`body` is an iterator when the answer is streamed."""

    status: int
    headers: Mapping[str, str]
    body: bytes | AsyncIterator[bytes]
    close: Callable[[], Awaitable[None]] = _nothing


def _failure(error: Exception) -> tuple[int, dict[str, Any]]:
    if not isinstance(error, ModelError):
        error = ModelError(f"The model's server broke off: {type(error).__name__}")
    problem = replies.problem(error.status, type(error).__name__, str(error))
    return error.status, {"type": "error"} | problem  # Anthropic's clients look for this type.


def _failed(error: Exception) -> UpstreamResponse:
    status, problem = _failure(error)
    return UpstreamResponse(status, _AS_JSON, json.dumps(problem).encode())


def _as_json(reply: Any) -> bytes:
    """Encode what litellm gives, which is a model or a plain object."""
    if isinstance(reply, dict):
        return json.dumps(reply).encode()
    return str(reply.model_dump_json(exclude_none=True, by_alias=True, warnings=False)).encode()


async def _named_events(events: AsyncIterator[Any]) -> AsyncIterator[bytes]:
    """Encode a stream of Responses. litellm has encoded one of Messages already."""
    async for event in events:
        if isinstance(event, bytes):
            yield event
        else:
            yield replies.event(data := _as_json(event), json.loads(data)["type"])


async def _to_the_end(
    chunks: AsyncIterator[bytes], name: str | None = None
) -> AsyncIterator[bytes]:
    """Report a failure in the middle of a stream as its last event, which has this `name`."""
    try:
        async for chunk in chunks:
            yield chunk
    except Exception as error:  # noqa: BLE001  (each provider has its own)
        yield b"\n\n" + replies.event(_failure(error)[1], name)


async def _chat_events(chunks: AsyncIterator[Any]) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        yield replies.event(_as_json(chunk))
    yield replies.event(b"[DONE]")


async def _relayed(model: Forwarder, path: str, body: Body) -> UpstreamResponse:
    import httpx

    reply = await model.unchanged(path, json.dumps(body | {"model": model.own_name}).encode())
    headers = {k: v for k, v in reply.headers.items() if k.startswith(_PASSED_HEADERS)}
    if headers.get("content-type", "").startswith("text/event-stream"):
        chunks = _to_the_end(reply.aiter_bytes())
        return UpstreamResponse(reply.status_code, headers, chunks, reply.aclose)
    try:
        return UpstreamResponse(reply.status_code, headers, await reply.aread())
    except httpx.HTTPError as error:
        return _failed(error)


async def _translated(
    model: Forwarder, protocol: Protocol, body: Body, headers: Mapping[str, str]
) -> UpstreamResponse:
    if protocol is CHAT:
        reply = await model.chat(body)
    elif protocol is MESSAGES:
        reply = await model.messages(body, headers.get("anthropic-beta"))
    else:
        reply = await model.responses(body)
    if not body.get("stream"):
        # OpenAI's clients expect `content` even where it is null.
        whole = reply.model_dump_json().encode() if protocol is CHAT else _as_json(reply)
        return UpstreamResponse(200, _AS_JSON, whole)
    if protocol is CHAT:
        return UpstreamResponse(200, _AS_EVENTS, _to_the_end(_chat_events(reply)), reply.aclose)
    events = _to_the_end(_named_events(reply), "error")
    return UpstreamResponse(200, _AS_EVENTS, events, reply.aclose)


class Upstream:
    """An OpenAI-compatible server's bytes are relayed; other providers are translated."""

    def __init__(self, settings: GatewaySettings) -> None:
        self._settings = settings
        self._names = list(filter(None, [settings.model, *split_list(settings.proxy_models)]))
        self._loading: asyncio.Future[Any] | None = None
        self._forwarder = cache(self._new_forwarder)
        self._last_used: float | None = None
        self._conversations_held_until = 0.0

    def is_idle(self, seconds: float) -> bool:
        """Return whether litellm is loaded and was last needed this long ago."""
        now = time.monotonic()
        unused = self._last_used is not None and now > self._last_used + seconds
        return unused and now > self._conversations_held_until

    async def _load(self) -> None:
        if not self._names:
            raise Unavailable("The chat proxy needs a model: run `memlane model`.")
        self._last_used = time.monotonic()
        self._loading = self._loading or asyncio.ensure_future(asyncio.to_thread(import_litellm))
        await asyncio.shield(self._loading)

    def _new_forwarder(self, name: str) -> Forwarder:
        """The configured address and key go to the configured model's provider alone."""
        settings, endpoint = self._settings, Endpoint(name)
        try:
            if settings.model and endpoint.route()[0] == Endpoint(settings.model).route()[0]:
                endpoint = Endpoint(name, settings.model_api_base, settings.model_api_key)
            return Forwarder(endpoint)
        except ModelError as error:
            raise Unavailable(str(error)) from None

    async def models(self) -> list[str]:
        await self._load()
        import httpx

        names, first = list(self._names), self._forwarder(self._names[0])
        if first.is_compatible_server:
            names[0] = first.own_name
            # Not every server has a list, and the configured model is on offer regardless.
            with suppress(ModelError, httpx.HTTPError, TimeoutError, *_MALFORMED):
                async with asyncio.timeout(_LIST_SECONDS):
                    listing = await (await first.unchanged("models")).aread()
                names += [str(model["id"]) for model in json.loads(listing)["data"]]
        return list(dict.fromkeys(names))

    def _known(self) -> dict[str, str]:
        """Map each name that a client may use to a configured model."""
        known = {each.partition("/")[2]: each for each in reversed(self._names)}
        return known | {DEFAULT_MODEL: self._names[0]} | {each: each for each in self._names}

    async def check_offered(self, name: str) -> None:
        await self._load()
        if name not in self._known() and name not in await self.models():
            raise _not_on_offer(name)

    async def _resolve(self, name: str) -> Forwarder:
        await self._load()
        if known := self._known().get(name):
            return self._forwarder(known)
        if (first := self._forwarder(self._names[0])).is_compatible_server:
            return first.for_model(name)
        raise _not_on_offer(name)

    async def complete(
        self, name: str, body: Body, protocol: Protocol, headers: Mapping[str, str]
    ) -> UpstreamResponse:
        model = await self._resolve(name)
        if protocol is RESPONSES:
            self._conversations_held_until = time.monotonic() + forwarding.SECONDS + KEPT_SECONDS
        try:
            if protocol is CHAT and model.is_compatible_server:
                return await _relayed(model, "chat/completions", body)
            return await _translated(model, protocol, body, headers)
        except ModelError as error:
            return _failed(error)

    async def embed(self, name: str, body: Body) -> UpstreamResponse:
        model = await self._resolve(name)
        try:
            if model.is_compatible_server:
                return await _relayed(model, "embeddings", body)
            return UpstreamResponse(200, _AS_JSON, _as_json(await model.embeddings(body)))
        except ModelError as error:
            return _failed(error)
