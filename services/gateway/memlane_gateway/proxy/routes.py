"""The routes of OpenAI's and Anthropic's APIs."""

from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.responses import JSONResponse

from memlane.redaction import redact, redact_within
from memlane_core.capture.exchanges import WINDOW, Chat
from memlane_core.text.tokens import count_tokens
from memlane_gateway import replies
from memlane_gateway.auth import Authenticator
from memlane_gateway.proxy import relay
from memlane_gateway.proxy.memory import ProxyCall, ProxyMemory
from memlane_gateway.proxy.messages import TOOL_ROLES, Message, exchange_of, with_memory, with_text
from memlane_gateway.proxy.options import NO_MEMORY, options_of, parse_body
from memlane_gateway.proxy.protocols import CHAT, MESSAGES, RESPONSES, Body, Protocol
from memlane_gateway.proxy.responses import RecentResponses
from memlane_gateway.proxy.transcript import ResponsesTranscript
from memlane_gateway.proxy.upstream import DEFAULT_MODEL, Upstream

BODY_BYTES = 64 << 20  # Pictures travel in the body.
_KNOWN_CLEAN = 100_000
_clean: set[int] = set()


def _redacted(text: str) -> str:
    """Redact a text. Clients resend their history, so clean texts are remembered by hash."""
    if hash(text) in _clean:
        return text
    if len(_clean) >= _KNOWN_CLEAN:
        _clean.clear()
    redacted = redact(text)
    _clean.add(hash(redacted))
    return redacted


def _without_credentials(message: Message) -> Message:
    # An agent writes back what its tools have read, so a placeholder would end up in the user's
    # files. The results of tools are never recorded.
    return message if message.get("role") in TOOL_ROLES else with_text(message, _redacted)


async def _body(request: Request) -> Body:
    return parse_body(await replies.read(request, BODY_BYTES))


def _model_entry(name: str, request: Request) -> dict[str, Any]:
    if "anthropic-version" in request.headers:
        unknown = "1970-01-01T00:00:00Z"
        return {"id": name, "type": "model", "display_name": name, "created_at": unknown}
    return {"id": name, "object": "model", "created": 0, "owned_by": "memlane"}


def _estimated_tokens(value: object) -> int:
    """Count the text in a request. The `source` of a picture or a document is left out."""
    if isinstance(value, dict):
        return sum(_estimated_tokens(inner) for name, inner in value.items() if name != "source")
    if isinstance(value, list):
        return sum(map(_estimated_tokens, value))
    return count_tokens(value) if isinstance(value, str) else 0


class Proxy:
    def __init__(
        self,
        auth: Authenticator,
        upstream: Upstream,
        memory: ProxyMemory,
        recent: RecentResponses,
        redacts: bool,
    ) -> None:
        self._auth, self._upstream, self._memory, self._redacts = auth, upstream, memory, redacts
        self._recent = recent

    def _continued(self, space: str, body: Body) -> Body:
        """Put the conversation in place of `previous_response_id`, if this gateway holds it."""
        if not (earlier := self._recent.conversation(space, body.get("previous_response_id"))):
            return body
        rest = {name: value for name, value in body.items() if name != "previous_response_id"}
        return rest | {"input": [*earlier, *RESPONSES.listed(body)]}

    async def chat(self, request: Request, protocol: Protocol) -> Response:
        memlane, memory = await self._auth.require_agent(request), self._memory
        memlane.worker_timeout = 0
        body = await _body(request)
        body = self._continued(memlane.space, body) if protocol is RESPONSES else body
        given = protocol.messages(body)
        options = options_of(body, given, request.headers)
        messages = [_without_credentials(message) for message in given]
        exchange = None if options.memory == "off" else exchange_of(messages, WINDOW)
        chat = Chat(memlane.space, options.thread, options.whole)
        call = exchange and ProxyCall(memlane, chat, exchange, options.project, options.also)
        sent = messages if self._redacts else given
        if call:
            await memory.recall(call)
            stable, recalled = call.recalled or ("", "")
            sent = with_memory(sent, call.exchange.index, stable, recalled, protocol.text_type)
        answer = protocol.transcript()

        async def keep() -> None:
            is_kept = body.get("store") is not False
            if isinstance(answer, ResponsesTranscript) and answer.response and is_kept:
                self._recent.keep(memlane.space, protocol.listed(body), answer.response)
            if call and answer.calls_tools:
                memory.hold(call)
            elif call and options.memory == "on" and call.exchange.awaits_answer:
                await memory.keep(call, answer)

        asked = protocol.with_messages(body, sent)
        asking = self._upstream.complete(options.model, asked, protocol, request.headers)
        response = await relay.respond(await relay.while_connected(request, asking), answer, keep)
        is_missing = call and call.recalled is None
        response.headers["X-Memlane-Memory"] = "unavailable" if is_missing else options.memory
        return response


def routes(
    auth: Authenticator,
    upstream: Upstream,
    memory: ProxyMemory,
    recent: RecentResponses,
    redacts: bool,
) -> APIRouter:
    router, proxy = APIRouter(tags=["chat proxy"]), Proxy(auth, upstream, memory, recent, redacts)

    @router.post("/v1/chat/completions", summary="Chat as with OpenAI, with memory")
    async def complete(request: Request) -> Response:
        return await proxy.chat(request, CHAT)

    @router.post("/v1/responses", summary="Chat as with OpenAI's Responses, with memory")
    async def respond(request: Request) -> Response:
        return await proxy.chat(request, RESPONSES)

    @router.post("/v1/messages", summary="Chat as with Anthropic, with memory")
    async def message(request: Request) -> Response:
        return await proxy.chat(request, MESSAGES)

    @router.post("/v1/messages/count_tokens", summary="Estimate a request's tokens")
    async def count(request: Request) -> Response:
        await auth.admit(request)
        return JSONResponse({"input_tokens": _estimated_tokens(await _body(request))})

    @router.post("/v1/embeddings", summary="Pass a request for embeddings to the model's server")
    async def embed(request: Request) -> Response:
        await auth.admit(request)
        body = await _body(request)
        body |= {"input": redact_within(body.get("input"))} if redacts else {}
        answer = await upstream.embed(str(body.get("model") or DEFAULT_MODEL), body)
        return Response(answer.body, answer.status, answer.headers)

    @router.get("/v1/models", summary="List the models on offer")
    async def models(request: Request) -> Response:
        await auth.admit(request)
        data = [_model_entry(name, request) for name in await upstream.models()]
        return JSONResponse({"object": "list", "data": data, "has_more": False})

    @router.get("/v1/models/{name:path}", summary="Describe a model that is on offer")
    async def model(request: Request, name: str) -> Response:
        await auth.admit(request)
        await upstream.check_offered(name.removesuffix(NO_MEMORY))
        return JSONResponse(_model_entry(name, request))

    return router
