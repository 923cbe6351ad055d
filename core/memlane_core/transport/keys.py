"""Keys for HTTP. Only their hashes are kept, on the NATS server, where every gateway sees them."""

import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Literal, Self

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.errors import BadRequestError, KeyNotFoundError
from nats.js.kv import KeyValue

from memlane import spaces
from memlane.errors import InvalidRequest, NotFound, Unavailable
from memlane_core.transport.buckets import open_bucket
from memlane_schemas import limits, subjects
from memlane_schemas.base import Model, Role

BUCKET = "MEMLANE_KEYS"
Kind = Literal["key", "link", "session"]
LIFETIMES: dict[Kind, timedelta] = {"link": timedelta(minutes=10), "session": timedelta(days=30)}


class Grant(Model):
    """What a secret allows. `space` is None for every space."""

    id: str
    kind: Kind = "key"
    role: Role
    space: str | None
    name: str | None = None
    parent: str | None = None
    """The id of the key that opened a session. Revoking that key ends the session."""
    created_at: datetime

    def reaches(self, space: str) -> bool:
        if space == subjects.ALL:
            return self.space is None and self.role == "owner"
        return self.space in (None, space)

    def has_expired(self, now: datetime) -> bool:
        return self.kind in LIFETIMES and now > self.created_at + LIFETIMES[self.kind]


class _Entry(Model):
    grant: Grant
    hash: str


def hashed(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return sha256(secret.encode(errors="replace")).hexdigest()


def _id(digest: str) -> str:
    return digest[:16]


@asynccontextmanager
async def _reaching() -> AsyncIterator[None]:
    try:
        yield
    except nats.errors.Error as error:
        raise Unavailable(f"The key store did not answer ({type(error).__name__}).") from error


class Keys:
    """The store of keys, which needs the owner's credentials."""

    def __init__(self, connection: Client, bucket: KeyValue) -> None:
        self._connection = connection
        self._bucket = bucket

    @classmethod
    async def open(cls, connection: Client, replicas: int = 1) -> Self:
        async with _reaching():
            return cls(connection, await open_bucket(connection, BUCKET, replicas=replicas))

    async def create(
        self,
        role: Role,
        space: str | None,
        name: str | None = None,
        *,
        kind: Kind = "key",
        parent: str | None = None,
    ) -> tuple[str, Grant]:
        """Make a key. Returns its secret, which cannot be read again, and its grant."""
        if space is not None:
            spaces.checked(space)
        if name and len(name) > limits.NAME_CHARACTERS:
            raise InvalidRequest(f"name: must have at most {limits.NAME_CHARACTERS} characters")
        secret = f"mlk_{secrets.token_hex(32)}"
        digest, now = hashed(secret), datetime.now(UTC)
        grant = Grant(
            id=_id(digest),
            kind=kind,
            role=role,
            space=space,
            name=name,
            parent=parent,
            created_at=now,
        )
        async with _reaching():
            entry = _Entry(grant=grant, hash=digest)
            await self._bucket.put(grant.id, entry.model_dump_json().encode())
        return secret, grant

    async def sign_in_link(self, http_url: str) -> str:
        """Make a link that signs the owner in once.

        The token is in the fragment, which browsers never send.
        """
        await self.all()  # Listing also deletes what has expired.
        token, _ = await self.create("owner", None, kind="link")
        return f"{http_url}/#login={token}"

    async def _read(self, key_id: str) -> tuple[_Entry, int] | None:
        async with _reaching():
            with suppress(KeyNotFoundError):
                found = await self._bucket.get(key_id)
                return _Entry.model_validate_json(found.value or b""), found.revision or 0
        return None

    async def check(self, secret: str, kind: Kind = "key") -> Grant | None:
        """Return the secret's grant if it is valid now. Checking a link uses it up."""
        digest = hashed(secret)
        found = await self._read(_id(digest))
        if not found or not secrets.compare_digest(found[0].hash, digest):
            return None
        grant = found[0].grant
        if grant.kind != kind or grant.has_expired(datetime.now(UTC)):
            return None
        if grant.parent and not await self._read(grant.parent):
            return None
        if kind == "link":
            async with _reaching():
                try:
                    await self._bucket.delete(grant.id, last=found[1])
                except BadRequestError:  # Someone else used the link first.
                    return None
        return grant

    async def on_change(self, tell: Callable[[str], None]) -> None:
        """Call `tell` with the id of each key that is made or revoked from now on."""

        async def hear(message: Msg) -> None:
            tell(message.subject.rpartition(".")[2])

        await self._connection.subscribe(f"$KV.{BUCKET}.*", cb=hear)

    async def _ids(self) -> list[str]:
        async with _reaching():
            info = await self._connection.jsm(timeout=5).stream_info(f"KV_{BUCKET}", ">")
        return [subject.rpartition(".")[2] for subject in info.state.subjects or {}]

    async def all(self) -> list[Grant]:
        """List the keys and sessions, oldest first, and delete those that have expired."""
        grants = [found[0].grant for each in await self._ids() if (found := await self._read(each))]
        expired = [grant for grant in grants if grant.has_expired(datetime.now(UTC))]
        for grant in expired:
            await self.revoke(grant.id)
        living = (grant for grant in grants if grant.kind != "link" and grant not in expired)
        return sorted(living, key=lambda grant: grant.created_at)

    async def revoke(self, id_or_secret: str) -> None:
        given = id_or_secret.strip()
        key_id = _id(hashed(given)) if given.startswith("mlk_") else given
        if not (key_id.isascii() and key_id.isalnum() and await self._read(key_id)):
            raise NotFound("There is no such key; `memlane key list` shows their ids.")
        async with _reaching():
            await self._bucket.delete(key_id)
