"""The assistant's own affairs: its journal, its reminders and messages to the owner."""

import re
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import Field

from memlane import Memlane
from memlane_assistant import threads
from memlane_assistant.tools import Tool, ToolFailed, typed
from memlane_assistant.transcript import new_turn
from memlane_core.base import times
from memlane_schemas.base import Name, Prose, Request
from memlane_schemas.jobs import Job

OWN_JOBS = 50
# Each reminder costs calls to the model, so the assistant must not wake itself in a tight loop.
_SHORTEST_MINUTES = 5


class TextArgument(Request):
    text: Prose


class AddReminder(TextArgument):
    private: bool = Field(default=False, description="A job for you. The owner is not told of it.")
    at: datetime | None = Field(default=None, description="Once, at this local time.")
    in_minutes: float | None = Field(
        default=None, ge=0, le=10**7, description="Or once, after this."
    )
    every_minutes: int | None = Field(
        default=None, ge=_SHORTEST_MINUTES, description="Or repeatedly."
    )
    cron: Name | None = Field(default=None, description="Or by cron, such as `0 9 * * mon-fri`.")


class RemoveReminder(Request):
    id: Name


class NoArguments(Request):
    pass


def _line(job: Job) -> str:
    return f"{job.id} (by {job.author}; {job.schedule}; {job.status}): {job.text}"


def reminder_tools(memlane: Memlane, thread: str, zone: ZoneInfo, alone: bool) -> list[Tool]:
    async def waiting() -> list[Job]:
        return [j for j in (await memlane.list_jobs()).jobs if j.text and j.status != "done"]

    async def add(asked: AddReminder) -> str:
        if [asked.at, asked.in_minutes, asked.every_minutes, asked.cron].count(None) != 3:
            raise ToolFailed("Give exactly one of at, in_minutes, every_minutes and cron.")
        now = times.now()
        at = asked.at and asked.at.replace(tzinfo=asked.at.tzinfo or zone)
        at = at if asked.in_minutes is None else now + timedelta(minutes=asked.in_minutes)
        if alone and at and at < now + timedelta(minutes=_SHORTEST_MINUTES):
            raise ToolFailed(f"It must be at least {_SHORTEST_MINUTES} minutes from now.")
        if asked.cron and not re.match(r"\s*\d+(,\d+){0,3}\s", asked.cron):
            raise ToolFailed("cron: name up to four minutes of the hour, or use every_minutes")
        if sum(job.author == memlane.author for job in await waiting()) >= OWN_JOBS:
            raise ToolFailed(f"You have {OWN_JOBS} reminders already. Remove one first.")
        every = asked.every_minutes and asked.every_minutes * 60
        added = await memlane.add_job(
            kind="wake" if asked.private else "reminder",
            text=asked.text,
            at=at,
            every=every,
            cron=asked.cron,
            thread=thread,
        )
        return f"Added {added.id}" + (
            f", for {at.astimezone(zone):%a %Y-%m-%d %H:%M}." if at else "."
        )

    async def show(_: NoArguments) -> str:
        return "\n".join(map(_line, await waiting())) or "There are no reminders."

    async def remove(asked: RemoveReminder) -> str:
        if not any(j.id == asked.id and j.author == memlane.author for j in await waiting()):
            raise ToolFailed("id: is not one of your own reminders")
        await memlane.remove_job(asked.id)
        return "Removed."

    about = "Be woken with `text`, once or on a schedule: to remind the owner, or to do a job."
    return [
        typed("add_reminder", about, AddReminder, add),
        typed("list_reminders", "List the reminders and scheduled jobs.", NoArguments, show),
        typed("remove_reminder", "Remove a reminder that you added.", RemoveReminder, remove),
    ]


def journal_tool(memlane: Memlane) -> Tool:
    async def write(asked: TextArgument) -> str:
        await threads.record(memlane, threads.JOURNAL, new_turn("assistant", asked.text))
        return "Written."

    return typed(
        "write_journal", "Add an entry to your journal. `recall` finds it.", TextArgument, write
    )


def message_tool(tell: Callable[[str], Awaitable[None]], sent: list[str]) -> Tool:
    async def send(asked: TextArgument) -> str:
        await tell(asked.text)
        sent.append(asked.text)
        return "Sent."

    return typed("message_owner", "Send the owner a message.", TextArgument, send)
