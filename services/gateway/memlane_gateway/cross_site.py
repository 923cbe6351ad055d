"""Keeps other web sites out, which could aim requests or their own host name at this machine."""

from collections.abc import Iterable

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from memlane.errors import Forbidden
from memlane_gateway.replies import failure

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _without_port(host: str) -> str:
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return host.partition(":")[0] if host.count(":") == 1 else host


class OriginCheck:
    """Middleware that checks Host and Origin."""

    def __init__(self, app: ASGIApp, hosts: Iterable[str], origins: Iterable[str]) -> None:
        self._app = app
        self._hosts = {_without_port(host.lower()) for host in (*_LOOPBACK, *hosts)}
        self._origins = set(origins)

    def _refusal(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if _without_port(host) not in self._hosts:
            return f"The host {host[:100]} is not in MEMLANE_HTTP_ALLOWED_HOSTS."
        if origin and origin.partition("://")[2] != host and origin not in self._origins:
            return f"The origin {origin[:100]} is not in MEMLANE_HTTP_ALLOWED_ORIGINS."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope))
        await (failure(Forbidden(refusal)) if refusal else self._app)(scope, receive, send)
