"""What commits say about threads and turns: summaries, and which turns are cold."""

from memlane_core.base.hashing import turn_key
from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_schemas.base import Change
from memlane_schemas.turns import ThreadSummarised, TurnsCooled


class Threads:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.summaries: dict[str, ThreadSummarised] = {}
        self.cold: set[int] = set()

    def apply(self, change: Change, stamp: Stamp) -> None:
        match change:
            case ThreadSummarised():
                self.summaries[change.thread] = change
                self._touched["thread_summaries"].add((change.thread,))
            case TurnsCooled():
                keys = [turn_key(turn.thread, turn.id) for turn in change.turns]
                self.cold.update(keys)
                self._touched["cold_turns"].update((key,) for key in keys)
