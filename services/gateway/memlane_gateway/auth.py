"""Identifies who a request is from, and checks what they may reach."""

import asyncio
import math
import time
from typing import ClassVar

from starlette.requests import Request

from memlane import spaces
from memlane.client import Memlane
from memlane.errors import Forbidden, MemlaneError, Unavailable
from memlane_core.transport.keys import Grant, Keys, Kind, hashed
from memlane_schemas import subjects

# Another site's page cannot send a header of its own with the cookie: the browser would ask first.
PAGE_HEADER = "X-Memlane-Page"
SPACE_HEADER = "X-Memlane-Space"
# A check of a known key gives up after this long, because a stalled server still looks connected.
_RECHECK_SECONDS = 1


class Unauthorised(MemlaneError):
    code = 401
    headers: ClassVar = {"WWW-Authenticate": "Bearer"}


class TooManyRequests(MemlaneError):
    code = 429

    def __init__(self, per_minute: int, seconds: float) -> None:
        super().__init__(f"A key is limited to {per_minute} requests a minute.")
        self.headers = {"Retry-After": str(math.ceil(seconds))}


class RateLimit:
    """A token bucket for each key, holding a minute's worth."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._full_at: dict[str, float] = {}

    def spend(self, key_id: str, now: float) -> None:
        full_at = max(self._full_at.get(key_id, now), now) + 60 / self._per_minute
        if (excess := full_at - now - 60) > 1e-6:
            raise TooManyRequests(self._per_minute, excess)
        self._full_at[key_id] = full_at


class Authenticator:
    def __init__(self, keys: Keys, memlane: Memlane, per_minute: int, cookie: str) -> None:
        self.keys = keys
        self.cookie = cookie
        self._memlane = memlane
        self._rate = RateLimit(per_minute)
        self._last_valid: dict[str, Grant] = {}

    def _presented(self, request: Request) -> tuple[str, Kind]:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return secret.strip(), "key"
        if PAGE_HEADER in request.headers and self.cookie in request.cookies:
            return request.cookies[self.cookie], "session"
        raise Unauthorised("Send `Authorization: Bearer KEY`; `memlane key create` makes a key.")

    def forget(self, key_id: str) -> None:
        self._last_valid = {h: g for h, g in self._last_valid.items() if g.id != key_id}

    async def _check(self, secret: str, kind: Kind) -> Grant | None:
        # A known key stays valid while NATS is down: it cannot be revoked then, and a chat can go
        # on without memory.
        known = self._last_valid.get(hashed(secret)) if kind == "key" else None
        if known and not self._memlane.connection.is_connected:
            return known
        try:
            async with asyncio.timeout(_RECHECK_SECONDS if known else None):
                grant = await self.keys.check(secret, kind)
        except (Unavailable, TimeoutError):
            if known:
                # This is None if the key was revoked meanwhile.
                return self._last_valid.get(hashed(secret))
            raise
        if grant and kind == "key":
            self._last_valid[hashed(secret)] = grant
        elif known:
            self.forget(known.id)
        return grant

    async def identify(self, request: Request) -> Grant:
        if not (grant := await self._check(*self._presented(request))):
            raise Unauthorised("The key is unknown, revoked or expired.")
        return grant

    async def admit(self, request: Request) -> Grant:
        """Identify the caller, and count the request."""
        grant = await self.identify(request)
        self._rate.spend(grant.id, time.monotonic())
        return grant

    def client(self, grant: Grant, space: str) -> Memlane:
        """Return a client for the space if the grant reaches it.

        Every route gets its client here.
        """
        if not grant.reaches(space):
            allowed = f"the space {grant.space} alone" if grant.space else "one space at a time"
            raise Forbidden(f"This key is for {allowed}.")
        return self._memlane.using(space, role=grant.role, author=grant.name)

    async def require_key(self, request: Request, space: str) -> Memlane:
        return self.client(await self.admit(request), space)

    async def require_agent(self, request: Request) -> Memlane:
        """Return an agent's client, for routes that a model drives and whose
        paths name no space.
        """
        grant = await self.admit(request)
        space = request.headers.get(SPACE_HEADER, grant.space or subjects.DEFAULT_SPACE)
        spaces.checked(space, SPACE_HEADER)
        return self.client(grant, space).using(role="agent")

    async def require_owner(self, request: Request, space: str) -> Memlane:
        memlane = await self.require_key(request, space)
        if memlane.role != "owner":
            raise Forbidden("This needs an owner's key.")
        return memlane
