"""MCP over streamable HTTP. The SDK is loaded when the first agent comes."""

import asyncio
from importlib import import_module
from typing import Any

from fastapi import APIRouter, Request
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memlane.client import Memlane
from memlane_gateway.auth import Authenticator
from memlane_gateway.metrics import timed
from memlane_gateway.replies import BODY_BYTES, read
from memlane_schemas.unicode import well_formed_json


async def _admitted(context: Any) -> Memlane:
    memlane: Memlane = context.request.state.memlane
    return memlane


class Mcp:
    def __init__(self, auth: Authenticator) -> None:
        self._auth = auth
        self._wanted = asyncio.Event()
        self._app: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()

    def routes(self) -> APIRouter:
        return APIRouter(routes=[Route("/mcp", self, methods=["POST"])])

    async def run(self) -> None:
        await self._wanted.wait()
        await asyncio.to_thread(import_module, "memlane_core.runtime.mcp_server")
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from memlane_core.runtime.mcp_server import build

        # It is stateless, so that any replica can answer. The gateway has checked Host and Origin.
        manager = StreamableHTTPSessionManager(
            build(_admitted), json_response=True, stateless=True, max_request_body_size=BODY_BYTES
        )
        async with manager.run():
            self._app.set_result(manager.asgi_app)
            await asyncio.Future()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        request.state.memlane = await self._auth.require_agent(request)
        self._wanted.set()
        app = await asyncio.shield(self._app)
        body = well_formed_json(await read(request))
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        with timed("mcp"):
            await app(scope, receive_again, send)
