"""The client without `await`. Each of its methods runs that of `Memlane`."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memlane.client import Memlane
from memlane.loops import run_blocking
from memlane_schemas.base import Role
from memlane_schemas.operation import BlockingCaller
from memlane_schemas.operations import Operations

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _blocking(
    method: Callable[Concatenate[Memlane, Arguments], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate["SyncMemlane", Arguments], Result]:
    @wraps(method)
    def call(self: "SyncMemlane", /, *values: Arguments.args, **named: Arguments.kwargs) -> Result:
        return run_blocking(method(self.aio, *values, **named))

    return call


def _deriving(
    method: Callable[Concatenate[Memlane, Arguments], Memlane],
) -> Callable[Concatenate["SyncMemlane", Arguments], "SyncMemlane"]:
    @wraps(method)
    def call(
        self: "SyncMemlane", /, *values: Arguments.args, **named: Arguments.kwargs
    ) -> "SyncMemlane":
        return SyncMemlane(method(self.aio, *values, **named))

    return call


class SyncMemlane(BlockingCaller, Operations):
    """A client with the methods of `Memlane`, which threads and forked processes may share.

    with SyncMemlane.connect() as memlane:
        memlane.for_user("ada@example.com").add("I leave in May.")
    """

    def __init__(self, aio: Memlane) -> None:
        self.aio = aio
        """The same client for `async` code."""

    @classmethod
    def connect(
        cls,
        url: str | None = None,
        *,
        space: str | None = None,
        role: Role | None = None,
        author: str | None = None,
    ) -> Self:
        """Connect to `url`, else to this machine's Memlane. An agent's URL implies its space."""
        return cls(run_blocking(Memlane.connect(url, space=space, role=role, author=author)))

    @property
    def space(self) -> str:
        return self.aio.space

    @property
    def user(self) -> str | None:
        return self.aio.user

    @property
    def role(self) -> Role:
        return self.aio.role

    using = _deriving(Memlane.using)
    for_user = _deriving(Memlane.for_user)
    answering = _deriving(Memlane.answering)
    add = _blocking(Memlane.add)
    record = _blocking(Memlane.record)
    list_users = _blocking(Memlane.list_users)
    erase_user = _blocking(Memlane.erase_user)
    call_with = _blocking(Memlane.call_with)
    close = _blocking(Memlane.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
