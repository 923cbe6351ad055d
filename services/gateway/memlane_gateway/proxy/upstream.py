"""The model behind the proxy, reached through litellm."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from memlane.errors import MemlaneError, NotFound, Unavailable
from memlane_core.config.settings import split_list
from memlane_core.llm.chat import LanguageModel
from memlane_core.llm.errors import ModelError
from memlane_core.llm.offline import import_litellm
from memlane_core.llm.providers import OPENAI_WIRE, Endpoint
from memlane_gateway import replies
from memlane_gateway.settings import GatewaySettings

DEFAULT_MODEL = "memlane"
_SECONDS = 600
_LIST_SECONDS = 4
_PASSED_HEADERS = ("content-type", "retry-after", "x-request-id", "x-ratelimit-", "x-should-retry")
# litellm takes its own options, such as an address and a key, beside these. A client must not.
_TRANSLATED = frozenset(
    """messages stream stream_options temperature top_p top_k n stop max_tokens seed user store
    max_completion_tokens presence_penalty frequency_penalty logit_bias logprobs top_logprobs
    response_format tools tool_choice parallel_tool_calls functions function_call modalities audio
    prediction reasoning_effort thinking verbosity web_search_options service_tier
    prompt_cache_key safety_identifier""".split()
)


class BadGateway(MemlaneError):
    code = 502


async def _nothing() -> None:
    pass


class UpstreamResponse(NamedTuple):
    """`body` is an iterator when the answer is streamed."""

    status: int
    headers: Mapping[str, str]
    body: bytes | AsyncIterator[bytes]
    close: Callable[[], Awaitable[None]] = _nothing


def _failure(error: Exception) -> tuple[int, dict[str, Any]]:
    if not isinstance(error, ModelError):
        error = ModelError(f"The model's server broke off: {type(error).__name__}")
    return error.status, replies.problem(error.status, type(error).__name__, str(error))


async def _to_the_end(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    try:
        async for chunk in chunks:
            yield chunk
    except Exception as error:  # noqa: BLE001  (each provider has its own)
        yield b"\n\n" + replies.event(_failure(error)[1])


class Upstream:
    """An OpenAI-compatible server's bytes are relayed; other providers are translated."""

    def __init__(self, settings: GatewaySettings) -> None:
        self._settings = settings
        self._names = list(filter(None, [settings.model, *split_list(settings.proxy_models)]))
        self._loading = asyncio.Lock()
        self._litellm: Any = None
        self._providers: dict[str, tuple[str, str]] = {}

    def _provider(self, name: str) -> tuple[str, str]:
        """A configured model's own name, and its provider."""
        try:
            if name not in self._providers:
                self._providers[name] = Endpoint(name).route()[::-1]
        except ModelError as error:
            raise Unavailable(str(error)) from None
        return self._providers[name]

    async def _load(self) -> None:
        if not self._names:
            raise Unavailable("The chat proxy needs a model: run `memlane model`.")
        async with self._loading:
            if self._litellm is None:
                self._litellm = await asyncio.to_thread(import_litellm)
                self._http = self._litellm.AsyncHTTPHandler(timeout=_SECONDS)

    def _is_relayed(self, name: str) -> bool:
        return bool(self._own(name).get("api_base")) and self._provider(name)[1] in OPENAI_WIRE

    def _own(self, name: str) -> dict[str, str | None]:
        """The configured address and key go to the configured model's provider alone."""
        settings = self._settings
        if settings.model and self._provider(name)[1] == self._provider(settings.model)[1]:
            return {"api_base": settings.model_api_base, "api_key": settings.model_api_key}
        return {}

    def _request(self, method: str, path: str, body: bytes | None = None) -> Any:
        settings = self._settings
        provider = self._provider(self._names[0])[1]
        key = settings.model_api_key or self._litellm.get_secret_str(f"{provider.upper()}_API_KEY")
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        url = f"{(settings.model_api_base or '').rstrip('/')}/{path}"
        return self._http.client.build_request(method, url, content=body, headers=headers)

    async def models(self) -> list[str]:
        await self._load()
        import httpx

        names = list(self._names)
        if self._is_relayed(names[0]):
            names[0] = self._provider(names[0])[0]
            # Not every server has a list, and the configured model is on offer regardless.
            with suppress(httpx.HTTPError, TimeoutError, ValueError, LookupError, TypeError):
                async with asyncio.timeout(_LIST_SECONDS):
                    listing = await self._http.client.send(self._request("GET", "models"))
                names += [str(model["id"]) for model in listing.json()["data"]]
        return list(dict.fromkeys(names))

    async def complete(self, name: str, body: dict[str, Any]) -> UpstreamResponse:
        await self._load()
        known = {each.partition("/")[2]: each for each in reversed(self._names)}
        known |= {DEFAULT_MODEL: self._names[0]} | {each: each for each in self._names}
        if name in known and not self._is_relayed(known[name]):
            return await self._translate(known[name], body)
        if name in known:
            return await self._relay(body | {"model": self._provider(known[name])[0]})
        if self._is_relayed(self._names[0]):
            return await self._relay(body | {"model": name})
        raise NotFound(f"model: {name[:100]} is not on offer; see /v1/models.")

    async def _relay(self, body: dict[str, Any]) -> UpstreamResponse:
        import httpx

        request = self._request("POST", "chat/completions", json.dumps(body).encode())
        try:
            reply = await self._http.client.send(request, stream=True)
            headers = {k: v for k, v in reply.headers.items() if k.startswith(_PASSED_HEADERS)}
            if headers.get("content-type", "").startswith("text/event-stream"):
                chunks = _to_the_end(reply.aiter_bytes())
                return UpstreamResponse(reply.status_code, headers, chunks, reply.aclose)
            return UpstreamResponse(reply.status_code, headers, await reply.aread())
        except httpx.HTTPError as error:
            raise BadGateway(f"The model's server did not answer: {error!r}") from error

    async def _translate(self, name: str, body: dict[str, Any]) -> UpstreamResponse:
        asked = {field: value for field, value in body.items() if field in _TRANSLATED}
        model = LanguageModel(Endpoint(name, **self._own(name)), _SECONDS)
        as_json = {"content-type": "application/json"}
        try:
            reply = await model.send(asked)
        except ModelError as error:
            status, problem = _failure(error)
            return UpstreamResponse(status, as_json, json.dumps(problem).encode())
        if not body.get("stream"):
            return UpstreamResponse(200, as_json, reply.model_dump_json().encode())

        async def events() -> AsyncIterator[bytes]:
            async for chunk in model.chunks(reply, asked):
                yield replies.event(chunk.model_dump_json(exclude_none=True).encode())
            yield replies.event(b"[DONE]")

        headers = {"content-type": "text/event-stream"}
        return UpstreamResponse(200, headers, _to_the_end(events()), reply.aclose)
