"""The sentences that people said in a space, and what each is in the light of its thread."""

import numpy as np

from memlane_core.base.arrays import Floats, GrowableArray, Ints, changes, ranges
from memlane_core.index.sentence_rows import SentenceSet
from memlane_core.statements import threads
from memlane_core.statements.labels import Kind
from memlane_recall.index.turns import TurnIndex

OWN, FICTION, QUOTED, OPENS_PLAY = range(4)
"""The columns of `verdicts`. Quoted covers all that is pasted, ghost-written or supposed."""
_STATES_OF: tuple[list[int], ...] = (
    [Kind.STATEMENT],
    threads.PLAYING,
    threads.QUOTING,
    [Kind.OPENS_PLAY],
)
# A long thread is read in parts, so that a new turn costs the same however long the thread is.
_PART_SENTENCES = 128
_STEP_SENTENCES = 100_000


def _verdicts(states: Floats) -> Floats:
    return np.stack([states[:, among].sum(axis=1) for among in _STATES_OF], axis=1)


class SentenceIndex:
    """A turn's sentences are the `count[row]` numbers from `first[row]`."""

    def __init__(self) -> None:
        self.first, self.count = GrowableArray(np.int64), GrowableArray(np.int64)
        self.turn = GrowableArray(np.int64)
        self.stored = GrowableArray(np.int64)
        """Each sentence's row in the space's `SentenceSet`."""
        self.verdicts = GrowableArray(np.float32, len(_STATES_OF))
        self.version = 0
        self._waiting: Ints = np.empty(0, np.int64)

    @property
    def nbytes(self) -> int:
        parts = (self.first, self.count, self.turn, self.stored, self.verdicts)
        return sum(part.nbytes for part in parts)

    def of_turn(self, row: int) -> range:
        first = self.first.values.item(row)
        return range(first, first + self.count.values.item(row))

    def refresh(self, turns: TurnIndex, held: SentenceSet) -> None:
        """Take in the turns whose vectors have arrived, and read their threads again."""
        new = np.arange(len(self.first), len(turns))
        if not len(new) and not len(self._waiting):
            return
        self.first.extend(np.zeros(len(new)))
        self.count.extend(np.zeros(len(new)))
        by_person = turns.role.codes.values[new] == turns.role.code_of["user"]
        waiting = np.concatenate([self._waiting, new[by_person & turns.recallable.values[new]]])
        ids = np.maximum(turns.vector_ids.ids.values[waiting], turns.cold_ids.ids.values[waiting])
        arrived, self._waiting = waiting[ids >= 0], waiting[ids == -1]
        offsets, ids = held.offsets.values, ids[ids >= 0]
        counts = offsets[ids + 1] - offsets[ids]
        stored, begins = ranges(offsets[ids], counts)
        self.first.values[arrived], self.count.values[arrived] = len(self.turn) + begins, counts
        self.turn.extend(arrived.repeat(counts))
        self.stored.extend(stored)
        self.verdicts.extend(np.zeros((len(stored), len(_STATES_OF))))
        edits = new[turns.first.values[new] != new]
        if len(arrived) or len(edits):
            self.version += 1
            self._read(turns, held, arrived, edits)

    def _read(self, turns: TurnIndex, held: SentenceSet, arrived: Ints, edits: Ints) -> None:
        codes, order = turns.thread.codes.values, turns.order.rows()
        changed = np.zeros(len(turns.thread.names), bool)
        changed[codes[arrived]] = changed[codes[edits]] = True
        rows = order[changed[codes[order]]]
        rows = rows[turns.current()[rows]]
        sentences, _ = ranges(self.first.values[rows], self.count.values[rows])
        if not len(sentences):
            return
        turn = self.turn.values[sentences]
        thread = codes[turn]
        opens_thread = changes(thread)
        place = np.arange(len(turn)) - np.flatnonzero(opens_thread)[opens_thread.cumsum() - 1]
        # An edit can take sentences away, which moves the parts' bounds anywhere in its thread.
        from_place = np.full(len(changed), len(turn))
        np.minimum.at(from_place, thread[fresh := np.isin(turn, arrived)], place[fresh])
        from_place[codes[edits]] = 0
        again = place >= (from_place - from_place % _PART_SENTENCES)[thread]
        sentences, opens_part = sentences[again], place[again] % _PART_SENTENCES == 0
        bounds = np.flatnonzero(opens_part)[:: _STEP_SENTENCES // _PART_SENTENCES][1:]
        for own, opens in zip(*(np.split(each, bounds) for each in (sentences, opens_part))):  # noqa: B905
            if len(own):
                kinds = held.rows.values["kinds"][self.stored.values[own]].astype(np.float32)
                states = threads.in_context(kinds, changes(self.turn.values[own]), opens)
                self.verdicts.values[own] = _verdicts(states)
