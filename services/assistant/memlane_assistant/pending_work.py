"""What the log says is still to be done: unfinished actions and due jobs.

It only prompts work. Whether an action may run is decided by ingest, when it is claimed.
"""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from memlane_core.base import times
from memlane_core.log.records import Record, change_types, decode
from memlane_core.log.stream import Cursor, Log
from memlane_schemas import subjects
from memlane_schemas.actions import ActionClaimed, ActionFinished
from memlane_schemas.base import Change
from memlane_schemas.events import ChangesCommitted, JobDue
from memlane_schemas.jobs import JobFinished, JobRemoved, kind_of
from memlane_schemas.proposals import ProposalApproved, ProposalOpened, ProposalRejected
from memlane_schemas.sleep import ModelUsed

Key = tuple[str, str]
"""A space, and the id of an action or job."""

_RELEVANT = ("action.", "job.", "proposal.", "model.used.")


@dataclass
class OpenAction:
    thread: str
    expires_at: datetime
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    claimed: bool = False


class PendingWork:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._cursor = Cursor(0)
        self._on_action: Callable[[Key], object] = lambda key: None
        self._finished: dict[Key, datetime] = {}
        self._wake_tokens: Counter[date] = Counter()
        self.actions: dict[Key, OpenAction] = {}
        self.due: dict[Key, datetime] = {}

    def wake_tokens_today(self) -> int:
        return self._wake_tokens[times.now().date()]

    def is_due(self, key: Key) -> bool:
        finished = self._finished.get(key)
        return key in self.due and (finished is None or finished < self.due[key])

    async def catch_up(self, space: str = "*") -> None:
        """Wait until every commit acknowledged so far is folded."""
        await self._cursor.reach(await self._log.last(subjects.log_of(space, "changes")))

    async def follow_changes(self) -> None:
        async for stored in self._log.read(lane="changes", follow=True):
            if any(name.startswith(_RELEVANT) for name in change_types(stored)):
                record = decode(stored)
                if isinstance(record.event, ChangesCommitted):
                    for change in record.event.data.changes:
                        self._fold(change, record, stored.form == "restored")
            self._cursor.advance(stored.sequence)

    async def watch(
        self, on_action: Callable[[Key], object], on_due: Callable[[Key], object]
    ) -> None:
        """Call back for each action that is open now, and then for each new action and due job."""
        await self.catch_up()
        self._on_action = on_action
        for key in self.actions:
            on_action(key)
        async for stored in self._log.read(lane="jobs", follow=True):
            due = decode(stored).event if stored.form == "due" else None
            if isinstance(due, JobDue) and kind_of(due.data.job) in ("reminder", "wake"):
                key = (stored.space, due.data.job)
                self.due[key] = due.data.slot
                if self.is_due(key):
                    on_due(key)

    def _fold(self, change: Change, record: Record, restored: bool) -> None:
        key = (record.space, getattr(change, "id", ""))
        action = self.actions.get(key)
        match change:
            case ProposalOpened(action=opened) if opened:
                self.actions[key] = OpenAction(opened.thread, opened.expires_at)
                self._on_action(key)
            # What was approved before an export may have run since, where the export was made.
            case ProposalApproved() | ProposalRejected() if action and not restored:
                action.changed.set()
            case ActionClaimed() if action:
                action.claimed = True
            case ActionFinished() if action:
                self.actions.pop(key).changed.set()
            case JobFinished():
                self._finished[key] = change.slot
            case JobRemoved():
                self._finished[key] = datetime.max.replace(tzinfo=UTC)
            case ModelUsed(purpose="wake"):
                day = record.recorded_at.date()
                self._wake_tokens[day] += change.prompt_tokens + change.completion_tokens
