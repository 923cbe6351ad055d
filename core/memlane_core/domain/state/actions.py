"""The state of each of the assistant's actions, after the owner has approved or denied it."""

from dataclasses import dataclass
from datetime import datetime

from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_schemas.actions import ActionClaimed, ActionFinished, Ending
from memlane_schemas.base import Change


@dataclass(slots=True)
class ActionRun:
    claimed_at: datetime | None = None
    ending: Ending | None = None
    finished_at: datetime | None = None


class ActionState:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.runs: dict[str, ActionRun] = {}

    def apply(self, change: Change, stamp: Stamp) -> None:
        match change:
            case ActionClaimed():
                self._run(change.id).claimed_at = stamp.at
            case ActionFinished():
                run = self._run(change.id)
                run.ending, run.finished_at = change.ending, stamp.at

    def _run(self, action_id: str) -> ActionRun:
        self._touched["action_runs"].add((action_id,))
        return self.runs.setdefault(action_id, ActionRun())
