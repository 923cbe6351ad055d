"""Every NATS subject. None of them ever holds content."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # `--help` needs this module, and must not import pydantic.
    from memlane_schemas.base import Role

DEFAULT_SPACE = "default"
SPACE_PATTERN = "[a-z0-9_-]{1,64}"
# Stands for every space in operations that allow it. No space can have this name.
ALL = "ALL"
LOG = "memlane.log.>"
INBOX = "_INBOX"
SHARD = "memlane.internal.shard"

_space = re.compile(SPACE_PATTERN)
_PREFIXES: dict[Role, str] = {"agent": "memlane.api", "owner": "memlane.owner"}


def is_space(name: str) -> bool:
    return _space.fullmatch(name) is not None


def user_space(user: str) -> str:
    """Return the space of a user's id. It is a hash, because subjects must not hold content."""
    from hashlib import sha256

    return f"user-{sha256(user.encode()).hexdigest()[:40]}"


def turns(space: str) -> str:
    return f"memlane.log.{space}.turns"


def changes(space: str) -> str:
    return f"memlane.log.{space}.changes.committed"


def erased(space: str) -> str:
    """Return the subject of the commit that ends an erasure.

    Each ingest worker follows it to clean its disk.
    """
    return f"memlane.log.{space}.changes.erased"


def set_aside(space: str) -> str:
    """Return the subject that names the messages which stop workers and are left unread."""
    return f"memlane.log.{space}.aside.noted"


def job(space: str, job_id: str) -> str:
    return f"memlane.log.{space}.jobs.due.{job_id}"


def restated(space: str, lane: str) -> str:
    return f"memlane.log.{space}.{lane}.restated"


def restored(space: str, lane: str) -> str:
    return f"memlane.log.{space}.{lane}.restored"


def log_of(space: str, lane: Literal["changes", "jobs"] | None = None) -> str:
    """Return a filter for a space's messages, or one lane of them. `space` may be `*`."""
    return f"memlane.log.{space}.{lane}.>" if lane else f"memlane.log.{space}.>"


def parts(log_subject: str) -> tuple[str, str, str]:
    """Split a subject of the log into space, lane and form. Plain turns have no form."""
    _, _, space, lane, form, *_ = *log_subject.split("."), "", ""
    return space, lane, form


def joined(space: str, lane: str, form: str) -> str:
    """Return the subject of the log with these `parts`."""
    return ".".join(filter(None, ("memlane.log", space, lane, form)))


def operation(role: Role, space: str, name: str) -> str:
    return f"{_PREFIXES[role]}.{space}.{name}"


def shard_operation(shard: int, role: Role, space: str, name: str) -> str:
    """Return the subject on which a replica passes an operation to the shard's owner."""
    return f"{SHARD}.{shard}.{role}.{space}.{name}"


def space_of(operation_subject: str) -> str:
    return operation_subject.rsplit(".", 2)[1]


def vectors(model: str, space: str) -> str:
    """Return the subject on which ingest announces new vectors. Announcements are not stored."""
    return f"memlane.internal.vectors.{model}.{space}"


def check(space: str) -> str:
    """Return the subject on which recall asks for a space's Lance tables to be checked."""
    return f"memlane.internal.check.{space}"


def presence(worker_id: str) -> str:
    return f"memlane.internal.presence.{worker_id}"


def agent_user(space: str) -> str:
    return f"agent-{space}"


def inbox(user: str) -> str:
    return f"{INBOX}.{user}"
