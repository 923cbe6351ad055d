"""What commits say about threads and turns: summaries, marks, and which turns are cold."""

from memlane_core.base.hashing import canonical_text, digest, turn_key
from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_schemas.base import Change
from memlane_schemas.profile import StatementHidden, ThreadMarked
from memlane_schemas.sleep import TurnJudged, TurnVerdict
from memlane_schemas.turns import ThreadSummarised, TurnsCooled


def statement_hash(text: str) -> str:
    return str(digest(canonical_text(text)))


class ThreadState:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.summaries: dict[str, ThreadSummarised] = {}
        self.cold: set[int] = set()
        self.fiction: dict[str, bool] = {}
        """The threads that the owner has marked as fiction, or as real."""
        self.hidden: dict[int, set[str]] = {}
        """By turn key, the hashes of the statements that the owner has hidden."""
        self.judged: dict[int, TurnVerdict] = {}
        """By turn key, the turns that a language model took for fiction or for pasted text."""

    def apply(self, change: Change, stamp: Stamp) -> None:
        match change:
            case ThreadSummarised():
                self.summaries[change.thread] = change
                self._touched["thread_summaries"].add((change.thread,))
            case ThreadMarked(fiction=None):
                self.fiction.pop(change.thread, None)
            case ThreadMarked():
                self.fiction[change.thread] = bool(change.fiction)
            case StatementHidden():
                hidden = self.hidden.setdefault(turn_key(change.turn.thread, change.turn.id), set())
                (hidden.add if change.hidden else hidden.discard)(change.text_hash)
            case TurnJudged(verdict="own"):
                self.judged.pop(turn_key(change.turn.thread, change.turn.id), None)
            case TurnJudged():
                self.judged[turn_key(change.turn.thread, change.turn.id)] = change.verdict
            case TurnsCooled():
                keys = [turn_key(turn.thread, turn.id) for turn in change.turns]
                self.cold.update(keys)
                self._touched["cold_turns"].update((key,) for key in keys)
