"""The turns that a request may see, in reading order. No other turn affects its ranking."""

from functools import cached_property

import numpy as np

from memlane_core.base.arrays import Floats, Ints, Mask, changes
from memlane_core.base.times import DAY
from memlane_core.index.vectors import Vector, VectorSet, quantise
from memlane_recall.index.keywords import damping
from memlane_recall.index.turns import TurnIndex

_SITTING_GAP = DAY // 2
_SAMPLE = 192
_GOLDEN = (5**0.5 - 1) / 2


def _spread_out(among: Ints) -> Ints:
    # The steps are irregular, because even ones would sample only one side of a dialogue.
    if len(among) <= _SAMPLE:
        return among
    return among[(np.arange(_SAMPLE) * _GOLDEN % 1 * len(among)).astype(np.int64)]


class Timeline:
    """The visible turns in order.

    A turn's place is its index here, and a sitting is a stretch of a thread with no long pause.
    """

    def __init__(self, turns: TurnIndex, vectors: VectorSet, allowed: Mask) -> None:
        self.turns, self.vectors = turns, vectors
        order = turns.order.rows()
        self.rows = order if allowed.all() else order[allowed[order]]
        self.place = np.full(len(turns), -1, np.int32)
        self.place[self.rows] = np.arange(len(self.rows), dtype=np.int32)
        self.said_at = turns.said_at.values.take(self.rows)
        self.vector_ids = turns.vector_ids.ids.values.take(self.rows)
        self.speaker = turns.speaker.codes.values.take(self.rows)
        self.by_person = turns.role.equals("user").take(self.rows)
        self.has_spoken = np.bincount(self.speaker, minlength=len(turns.speaker.names)) > 0

        opens = changes(turns.thread.codes.values.take(self.rows))
        opens[1:] |= self.said_at[1:] - self.said_at[:-1] > _SITTING_GAP
        self.sitting = opens.cumsum(dtype=np.int32) - 1
        self.sitting_starts = np.flatnonzero(opens)

        lengths = turns.keywords.lengths.values.take(self.rows)
        total = int(lengths.sum())
        self.damping = damping(lengths, total / len(lengths))
        sitting_lengths = np.add.reduceat(lengths, self.sitting_starts)
        self.sitting_damping = damping(sitting_lengths, total / len(sitting_lengths))
        self.machine_share = 1 - np.count_nonzero(self.by_person) / len(self)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def titles(self) -> tuple[Ints, Ints]:
        """Return the sorted codes of the threads' latest titles, and where each opens."""
        title, thread = self.turns.title.codes.values, self.turns.thread.codes.values
        starts = np.flatnonzero(changes(thread.take(self.rows)))
        latest = np.maximum.reduceat(np.where(title.take(self.rows) > 0, self.rows, -1), starts)
        codes, starts = title[latest[latest >= 0]], starts[latest >= 0]
        order = np.argsort(codes, kind="stable")
        return codes[order], starts[order]

    @cached_property
    def sample(self) -> Ints:
        """Passages that stand for the space as a whole, against which a match is measured."""
        places = _spread_out(np.flatnonzero(self.vector_ids >= 0))
        return np.asarray(self.vectors.offsets.values[self.vector_ids[places]])

    @cached_property
    def centre(self) -> Vector:
        total = self.vectors.matrix.values[self.sample].sum(axis=0, dtype=np.int32)
        return quantise(total.astype(np.float32))

    @cached_property
    def _sample_times(self) -> Ints:
        return np.sort(self.said_at[_spread_out(np.arange(len(self)))])

    def lateness(self, said_at: Ints) -> Floats:
        """Rank each time from -0.5 for the oldest turn to 0.5 for the newest."""
        times = self._sample_times
        return (times.searchsorted(said_at) / len(times) - 0.5).astype(np.float32)
