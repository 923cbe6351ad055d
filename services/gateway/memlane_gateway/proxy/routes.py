"""The two routes of the OpenAI API that chat front ends use."""

from fastapi import APIRouter, Request, Response
from starlette.responses import JSONResponse

from memlane.redaction import redact
from memlane_core.capture.exchanges import WINDOW, Chat
from memlane_gateway import replies
from memlane_gateway.auth import Authenticator
from memlane_gateway.proxy import relay
from memlane_gateway.proxy.memory import ProxyCall, ProxyMemory
from memlane_gateway.proxy.messages import TOOL_ROLES, Message, exchange_of, with_memory, with_text
from memlane_gateway.proxy.options import options_of, parse_body
from memlane_gateway.proxy.transcript import Transcript
from memlane_gateway.proxy.upstream import Upstream

BODY_BYTES = 64 << 20  # pictures travel in the body
_KNOWN_CLEAN = 100_000
_clean: set[int] = set()


def _redacted(text: str) -> str:
    """Clients resend their history, so the hashes of texts found clean are remembered."""
    if hash(text) in _clean:
        return text
    if len(_clean) >= _KNOWN_CLEAN:
        _clean.clear()
    redacted = redact(text)
    _clean.add(hash(redacted))
    return redacted


def _without_credentials(message: Message) -> Message:
    # An agent writes back what its tools have read, so a stand-in would end up in the user's
    # files. The results of tools are never recorded.
    return message if message.get("role") in TOOL_ROLES else with_text(message, _redacted)


def routes(
    auth: Authenticator, upstream: Upstream, memory: ProxyMemory, redacts: bool
) -> APIRouter:
    router = APIRouter(tags=["chat proxy"])

    @router.get("/v1/models", summary="List the models on offer")
    async def models(request: Request) -> Response:
        await auth.admit(request)
        entry = {"object": "model", "created": 0, "owned_by": "memlane"}
        data = [{"id": name, **entry} for name in await upstream.models()]
        return JSONResponse({"object": "list", "data": data})

    @router.post("/v1/chat/completions", summary="Chat as with OpenAI, with memory")
    async def complete(request: Request) -> Response:
        memlane = await auth.require_agent(request)
        memlane.worker_timeout = 0
        body = parse_body(await replies.read(request, BODY_BYTES))
        options = options_of(body, request.headers)
        messages = [_without_credentials(message) for message in body["messages"]]
        exchange = None if options.memory == "off" else exchange_of(messages, WINDOW)
        chat = Chat(memlane.space, options.thread, options.whole)
        proxy_call = exchange and ProxyCall(memlane, chat, exchange, options.project)
        sent = messages if redacts else body["messages"]
        if proxy_call:
            await memory.recall(proxy_call)
            sent = with_memory(sent, proxy_call.exchange.index, *proxy_call.recalled or ("", ""))

        async def keep(answer: Transcript) -> None:
            if proxy_call and answer.calls_tools:
                memory.hold(proxy_call)
            elif proxy_call and options.memory == "on" and proxy_call.exchange.awaits_answer:
                await memory.keep(proxy_call, answer)

        asking = upstream.complete(options.model, body | {"messages": sent})
        response = await relay.respond(await relay.while_connected(request, asking), keep)
        is_missing = proxy_call and proxy_call.recalled is None
        response.headers["X-Memlane-Memory"] = "unavailable" if is_missing else options.memory
        return response

    return router
