"""Runs work on the stack's HTTP keys, for the commands that make and revoke them."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from memlane.errors import Forbidden
from memlane_cli import session

if TYPE_CHECKING:
    from memlane import Memlane
    from memlane_core.transport.keys import Keys

Result = TypeVar("Result")


def with_keys(work: Callable[["Keys"], Awaitable[Result]]) -> Result:
    async def opened(memlane: "Memlane") -> Result:
        from memlane_core.config.settings import Settings
        from memlane_core.transport.keys import Keys

        if memlane.role != "owner":
            raise Forbidden("Only the owner may manage keys.")
        return await work(await Keys.open(memlane.connection, Settings.load().stream_replicas))

    return session.run(None, opened)
