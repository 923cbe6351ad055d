"""Identifies who a request is from, and checks what they may reach."""

import asyncio
import math
import time
from typing import ClassVar
from urllib.parse import unquote_to_bytes

from starlette.requests import Request

from memlane import spaces
from memlane.client import Memlane
from memlane.errors import Forbidden, InvalidRequest, MemlaneError, Unavailable
from memlane_core.transport.keys import Grant, Keys, Kind, hashed
from memlane_schemas import subjects

# Another site's page cannot send a header of its own with the cookie: the browser would ask first.
PAGE_HEADER = "X-Memlane-Page"
SPACE_HEADER = "X-Memlane-Space"
USER_HEADER = "X-Memlane-User"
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


def _user_of(request: Request) -> str:
    """Read the user's id. Without one the request is refused, so that users never share a space."""
    given = request.headers.get(USER_HEADER, "")
    if not given or "{{" in given:
        raise InvalidRequest(f"{USER_HEADER}: it is missing, empty or an unfilled placeholder")
    try:
        return unquote_to_bytes(given.encode("latin-1")).decode()
    except UnicodeError:
        raise InvalidRequest(f"{USER_HEADER}: write the id in UTF-8, percent-encoded") from None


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
        if secret := request.headers.get("x-api-key", ""):  # Anthropic's clients send this.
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

    def addressed(self, grant: Grant, request: Request, space: str | None) -> Memlane:
        """Return a client for the user that the header names, or else for `space`."""
        if space is not None and USER_HEADER not in request.headers:
            return self.client(grant, space)
        user = _user_of(request)
        if space not in (None, spaces.of_user(user)):
            raise InvalidRequest(f"{USER_HEADER}: name a user or a space, but not both")
        return self.client(grant, spaces.of_user(user)).for_user(user)

    async def require_key(self, request: Request, space: str) -> Memlane:
        return self.addressed(await self.admit(request), request, space)

    async def require_agent(self, request: Request) -> Memlane:
        """Return an agent's client, for the routes whose paths name no space."""
        grant = await self.admit(request)
        own = None if USER_HEADER in request.headers else grant.space or subjects.DEFAULT_SPACE
        if (space := request.headers.get(SPACE_HEADER, own)) is not None:
            spaces.checked(space, SPACE_HEADER)
        return self.addressed(grant, request, space).using(role="agent")

    async def require_owner(self, request: Request, space: str) -> Memlane:
        memlane = await self.require_key(request, space)
        if memlane.role != "owner":
            raise Forbidden("This needs an owner's key.")
        return memlane
