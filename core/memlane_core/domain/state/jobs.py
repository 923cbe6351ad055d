"""Scheduled jobs, as commits define them. When they came due is in the log's jobs lane."""

from typing import NamedTuple

from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_schemas.base import Change
from memlane_schemas.jobs import JobAdded, JobFinished, JobPaused, JobRemoved


class JobEntry(NamedTuple):
    spec: JobAdded
    added: Stamp


class JobState:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.added: dict[str, JobEntry] = {}
        # These three also hold built-in jobs, which are never added.
        self.paused: set[str] = set()
        self.resumed: dict[str, Stamp] = {}
        self.finished: dict[str, JobFinished] = {}

    def apply(self, change: Change, stamp: Stamp) -> None:
        match change:
            case JobAdded():
                self.added[change.id] = JobEntry(change, stamp)
            case JobPaused(paused=True):
                self.paused.add(change.id)
            case JobPaused():
                self.paused.discard(change.id)
                self.resumed[change.id] = stamp
            case JobRemoved():
                self.paused.discard(change.id)
                for kept in (self.added, self.resumed, self.finished):
                    kept.pop(change.id, None)
            case JobFinished():
                self.finished[change.id] = change
            case _:
                return
        self._touched["jobs"].add((change.id,))
