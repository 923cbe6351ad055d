"""The model behind the proxy, reached through litellm."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from memlane.errors import InvalidRequest, MemlaneError, NotFound, Unavailable
from memlane_core.config.settings import split_list
from memlane_core.llm.chat import LanguageModel
from memlane_core.llm.errors import ModelError, explain
from memlane_core.llm.offline import import_litellm
from memlane_core.llm.providers import OPENAI_WIRE, Endpoint, fitted
from memlane_gateway import replies
from memlane_gateway.proxy.protocols import CHAT, MESSAGES, Body, Protocol
from memlane_gateway.proxy.responses import KEPT_SECONDS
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
_MESSAGES_FIELDS = frozenset(
    """messages system stream max_tokens stop_sequences temperature top_p top_k tools tool_choice
    thinking output_config output_format context_management service_tier cache_control""".split()
)
_RESPONSES_FIELDS = frozenset(
    """input instructions stream max_output_tokens temperature top_p tools tool_choice text store
    parallel_tool_calls reasoning include truncation user service_tier safety_identifier
    prompt_cache_key prompt_cache_retention max_tool_calls top_logprobs previous_response_id
    conversation""".split()
)
_EMBEDDING_FIELDS = frozenset(("input", "dimensions", "encoding_format", "user"))
_CALL_OPTIONS = ("model", "api_base", "api_key", "num_ctx")
_AS_JSON = {"content-type": "application/json"}
_AS_EVENTS = {"content-type": "text/event-stream"}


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
    problem = replies.problem(error.status, type(error).__name__, str(error))
    return error.status, {"type": "error"} | problem  # Anthropic's clients look for this type.


def _failed(error: Exception) -> UpstreamResponse:
    status, problem = _failure(error)
    return UpstreamResponse(status, _AS_JSON, json.dumps(problem).encode())


def _only(fields: frozenset[str], body: Body) -> Body:
    return {name: value for name, value in body.items() if name in fields and value is not None}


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


class Upstream:
    """An OpenAI-compatible server's bytes are relayed; other providers are translated."""

    def __init__(self, settings: GatewaySettings) -> None:
        self._settings = settings
        self._names = list(filter(None, [settings.model, *split_list(settings.proxy_models)]))
        self._loading = asyncio.Lock()
        self._litellm: Any = None
        self._providers: dict[str, tuple[str, str]] = {}
        self._last_used: float | None = None
        self._conversations_held_until = 0.0

    def is_idle(self, seconds: float) -> bool:
        """Return whether litellm is loaded and was last needed this long ago."""
        now = time.monotonic()
        unused = self._last_used is not None and now > self._last_used + seconds
        return unused and now > self._conversations_held_until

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
        self._last_used = time.monotonic()
        async with self._loading:
            if self._litellm is None:
                self._litellm = await asyncio.to_thread(import_litellm)
                # OpenAI-compatible servers all have Chat Completions, and few have Responses.
                self._litellm.use_chat_completions_url_for_anthropic_messages = True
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

    def _known(self) -> dict[str, str]:
        """Map each name that a client may use to a configured model."""
        known = {each.partition("/")[2]: each for each in reversed(self._names)}
        return known | {DEFAULT_MODEL: self._names[0]} | {each: each for each in self._names}

    async def offers(self, name: str) -> bool:
        await self._load()
        return name in self._known() or name in await self.models()

    async def _resolve(self, name: str) -> tuple[str, str | None]:
        """Return the configured model to ask, and its server's own name for it if it is relayed."""
        await self._load()
        if known := self._known().get(name):
            return known, self._provider(known)[0] if self._is_relayed(known) else None
        if self._is_relayed(self._names[0]):
            return self._names[0], name
        raise NotFound(f"model: {name[:100]} is not on offer; see /v1/models.")

    async def complete(
        self, name: str, body: Body, protocol: Protocol, headers: Mapping[str, str]
    ) -> UpstreamResponse:
        known, relayed = await self._resolve(name)
        if protocol is CHAT and relayed:
            return await self._relay("chat/completions", relayed, body)
        if protocol is CHAT:
            return await self._translate(known, body)
        provider = self._provider(known)[1]
        endpoint = Endpoint(f"{provider}/{relayed}" if relayed else known, **self._own(known))
        # The rules that concern the call as a whole, such as Ollama's context size, apply here too.
        rules = fitted(endpoint, {"messages": [{"content": body}]})
        options = {name: value for name, value in rules.items() if name in _CALL_OPTIONS}
        if protocol is MESSAGES:
            call, asked = self._litellm.anthropic_messages, _only(_MESSAGES_FIELDS, body)
            if not isinstance(body.get("max_tokens"), int):
                raise InvalidRequest("max_tokens: give a whole number")
            if provider == "anthropic" and (betas := headers.get("anthropic-beta")):
                options["extra_headers"] = {"anthropic-beta": betas}
        else:
            self._conversations_held_until = time.monotonic() + _SECONDS + KEPT_SECONDS
            call, asked = self._litellm.aresponses, _only(_RESPONSES_FIELDS, body)
            if relayed or provider not in ("openai", "azure"):
                options["use_chat_completions_api"] = True
                if kept := asked.keys() & {"previous_response_id", "conversation"}:
                    raise InvalidRequest(
                        f"{kept.pop()}: this model's server keeps no conversations, and Memlane "
                        "does not hold this one. Send all of it as `input`."
                    )
        try:
            reply = await call(
                **asked, **options, timeout=_SECONDS, max_retries=0, drop_params=True
            )
        except Exception as error:  # noqa: BLE001  (each provider has its own)
            return _failed(explain(error, known, (), self._own(known).get("api_key")))
        if not body.get("stream"):
            return UpstreamResponse(200, _AS_JSON, _as_json(reply))
        events = _to_the_end(_named_events(reply), "error")
        return UpstreamResponse(200, _AS_EVENTS, events, reply.aclose)

    async def embed(self, name: str, body: Body) -> UpstreamResponse:
        known, relayed = await self._resolve(name)
        if relayed:
            return await self._relay("embeddings", relayed, body)
        asked = _only(_EMBEDDING_FIELDS, body) | self._own(known)
        try:
            reply = await self._litellm.aembedding(
                known, **asked, timeout=_SECONDS, max_retries=0, drop_params=True
            )
        except Exception as error:  # noqa: BLE001  (each provider has its own)
            return _failed(explain(error, known, (), self._own(known).get("api_key")))
        return UpstreamResponse(200, _AS_JSON, _as_json(reply))

    async def _relay(self, path: str, name: str, body: Body) -> UpstreamResponse:
        import httpx

        request = self._request("POST", path, json.dumps(body | {"model": name}).encode())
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
        try:
            reply = await model.send(asked)
        except ModelError as error:
            return _failed(error)
        if not body.get("stream"):
            return UpstreamResponse(200, _AS_JSON, reply.model_dump_json().encode())

        async def events() -> AsyncIterator[bytes]:
            async for chunk in model.chunks(reply, asked):
                yield replies.event(chunk.model_dump_json(exclude_none=True).encode())
            yield replies.event(b"[DONE]")

        return UpstreamResponse(200, _AS_EVENTS, _to_the_end(events()), reply.aclose)
