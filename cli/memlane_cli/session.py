"""Running a command against the stack."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

from memlane.errors import InvalidRequest, Unavailable
from memlane_cli.fast_imports import import_nats
from memlane_cli.render import output

if TYPE_CHECKING:
    from pydantic import BaseModel

    from memlane import Memlane
    from memlane_schemas.base import Outcome

Result = TypeVar("Result")
Reply = TypeVar("Reply", bound="BaseModel")


def run(space: str | None, work: Callable[["Memlane"], Awaitable[Result]]) -> Result:
    import_nats()
    import asyncio

    from memlane import Memlane

    async def connected() -> Result:
        async with await Memlane.connect(space=space) as memlane:
            return await work(memlane)

    return asyncio.run(connected())


def run_slowly(space: str | None, work: Callable[["Memlane"], Awaitable[Result]]) -> Result:
    """Like `run`, with a progress bar."""
    with output.progress_bar() as progress:

        def reporting(memlane: "Memlane") -> Awaitable[Result]:
            memlane.progress = progress
            return work(memlane)

        return run(space, reporting)


def change(
    space: str | None, work: Callable[["Memlane"], Awaitable["Outcome"]], as_json: bool, done: str
) -> None:
    """Run a command, and print `done` or the reply as JSON."""
    output.show(run(space, work), as_json, lambda _: output.say(done))


async def _unknown_space(memlane: "Memlane") -> str | None:
    """Return a message if the client's space has never been used."""
    from difflib import get_close_matches

    from memlane_schemas import limits, subjects

    if memlane.space == subjects.DEFAULT_SPACE or memlane.role != "owner":
        return None
    view = await memlane.describe()
    if view.turns or view.memories or view.pending:
        return None
    hasty = memlane.using(subjects.ALL)
    hasty.worker_timeout = 0
    names = []
    with suppress(Unavailable):
        names = [each.space for each in (await hasty.list_spaces(limit=limits.PAGE)).spaces]
    if memlane.space in names:
        return None
    near = get_close_matches(memlane.space, names, 1)
    hint = f"Did you mean {near[0]}?" if near else "`memlane spaces` lists them."
    return f"There is no space named {memlane.space}. {hint}"


def look_up(
    space: str | None,
    work: Callable[["Memlane"], Awaitable[Reply]],
    as_json: bool,
    for_people: Callable[[Reply], None],
    found: Callable[[Reply], object],
) -> Reply:
    """Run a command that reads and print its reply, or say that the space is unknown."""

    async def checked(memlane: "Memlane") -> tuple[Reply, str | None]:
        reply = await work(memlane)
        return reply, None if found(reply) else await _unknown_space(memlane)

    reply, unknown = run(space, checked)
    if unknown:
        output.note(unknown)
    if as_json or not unknown:
        output.show(reply, as_json, for_people)
    return reply


def given(**fields: Any) -> dict[str, Any]:
    """Keep only the options that were given, so that the rest take the operation's defaults."""
    return {name: value for name, value in fields.items() if value is not None}


def parsed(text: str | None, option: str) -> Any:
    try:
        return None if text is None else json.loads(text)
    except ValueError as error:
        raise InvalidRequest(f"{option} must be JSON ({error}).") from None


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise InvalidRequest("--timezone must be an IANA time zone, such as Europe/Oslo.") from None


def moment(text: str | None, option: str) -> datetime | None:
    """Parse an ISO 8601 date or time. Without an offset it is local time."""
    try:
        time = datetime.fromisoformat(text) if text else None
        return time.astimezone() if time and time.tzinfo is None else time
    except (ValueError, OverflowError):
        raise InvalidRequest(
            f"{option} must be a date or time, such as 2026-03-01 or 2026-03-01T09:00Z."
        ) from None
