"""Everything that recall holds in memory for one space."""

import asyncio
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from memlane_core.base.arrays import GrowableArray, Ints
from memlane_core.base.hashing import digest
from memlane_core.base.times import micros
from memlane_core.domain.state import State
from memlane_core.domain.turns import TurnRow, TurnVersions, to_table
from memlane_core.index.search_columns import watched_search_columns
from memlane_core.index.vectors import VectorSet
from memlane_core.log.records import Stored, decode
from memlane_core.runtime.watchdog import SOME_EVENT, suspects, working_on
from memlane_recall.index.memories import MemoryIndex
from memlane_recall.index.pool import CandidatePool
from memlane_recall.index.sentences import SentenceIndex
from memlane_recall.index.statements import Sources, Statements
from memlane_recall.index.timeline import Timeline
from memlane_recall.index.turns import TurnIndex
from memlane_recall.index.vector_rows import VectorIds

# A byte of commits was measured to take this much once it is folded into Python objects.
_STATE_BYTES_PER_BYTE = 5
_EMPTY_BYTES = 30_000
_POOL_ROW_BYTES = 400
# A question and its answer may be written one by one.
_RENEWALS = 2
_QUEUES = ("lock", "unfolded", "announced", "queued_bytes", "news")


class SpaceIndex:
    """A space's indexes, which need `lock`, and its queues, which only the event loop uses."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lock = asyncio.Lock()
        self.state = State()
        self.turn_versions = TurnVersions()
        self.turns = TurnIndex()
        self.memories = MemoryIndex(self.state)
        # For each memory, this says whether sleep made it from the exact words of its turns.
        self.extractive = GrowableArray(np.bool_)
        self.vectors = VectorSet()
        self.sentences = SentenceIndex()
        self._statements: tuple[object, Statements] | None = None
        self._renewals_left = 0
        self._memos: dict[object, Any] = {}
        self.unfolded: deque[Stored] = deque()
        self.announced: deque[pa.RecordBatch] = deque()
        self.queued_bytes = 0
        self.news = asyncio.Event()
        self.turns_through = 0
        self.last_recorded = 0
        self.vectors_version = 0
        self.last_timeline: tuple[object, Timeline, CandidatePool | None] | None = None
        self._commit_bytes = 0

    @property
    def nbytes(self) -> int:
        parts = (self.turn_versions, self.turns, self.memories, self.vectors, self.sentences)
        state = _STATE_BYTES_PER_BYTE * self._commit_bytes
        pool = self.last_timeline and self.last_timeline[2]
        # A pool holds its own copy of its turns' vectors.
        pooled = _POOL_ROW_BYTES * len(pool) + self.vectors.matrix.nbytes if pool else 0
        kept = self.queued_bytes + pooled
        return _EMPTY_BYTES + sum(part.nbytes for part in parts) + state + kept

    def start_from(self, commits: "SpaceIndex") -> None:
        """Take over the indexes of a space that has folded only commits, and keep the queues."""
        own = {name: getattr(self, name) for name in _QUEUES}
        vars(self).update(vars(commits) | own)

    def load_turns(self, rows: pa.RecordBatch) -> None:
        self.turn_versions.load(pa.Table.from_batches([rows]))
        self.turns.extend(rows, self.state.threads.cold)
        self.turns_through = rows["sequence"][-1].as_py()

    def fold(self, messages: Iterable[Stored]) -> None:
        rows: list[TurnRow] = []
        for stored in messages:
            with working_on(self.name, stored.sequence, "fold"):
                if stored.lane == "changes":
                    self.state.evolve(record := decode(stored))
                    self.last_recorded = max(self.last_recorded, micros(record.recorded_at))
                    self._commit_bytes += len(stored.data)
                    if suspects(self.name):
                        self.memories.refresh()
                elif stored.lane == "turns" and stored.sequence > self.turns_through:
                    rows += self.turn_versions.evolve(decode(stored), self.state)
        if rows:
            for batch in watched_search_columns(self.name, to_table(rows)).to_batches():
                self.turns.extend(batch, self.state.threads.cold)
        with working_on(self.name, SOME_EVENT, "index"):
            self.memories.refresh()
        added = self.state.memories.in_order[len(self.extractive) :]
        self.extractive.extend(["extractive" in entry.memory.tags for entry in added])

    def take_vectors(self, batches: Iterable[pa.RecordBatch]) -> None:
        for batch in batches:
            self.vectors.add(batch)
        for ids in self._vector_ids():
            ids.resolve(self.vectors)

    def _vector_ids(self) -> tuple[VectorIds, ...]:
        return self.turns.vector_ids, self.turns.cold_ids, self.memories.vector_ids

    def statements(self) -> Statements:
        """They are worked out when first asked for, which `recall` never does."""
        self._renewals_left = _RENEWALS
        return self._current_statements()

    def renew_statements(self) -> None:
        """Work the statements out before the next request, if they were asked for lately."""
        if self._renewals_left and self._statements:
            self._renewals_left -= 1
            earlier = self._statements[1]
            self._current_statements().derive_as(earlier)

    def _current_statements(self) -> Statements:
        self.sentences.refresh(self.turns, self.vectors.sentences)
        stamp = (self.sentences.version, len(self.turns), len(self.vectors), self._commit_bytes)
        if self._statements is None or self._statements[0] != stamp:
            parts = (self.turns, self.sentences, self.memories, self.extractive.values)
            sources = Sources(self.state, *parts, self.vectors, self._memos)
            self._statements = (stamp, Statements(sources))
        return self._statements[1]

    def missing_digests(self) -> Ints:
        """Return the digests of the texts that should have vectors here and do not."""
        parts = [ids.digests.values[ids.missing] for ids in self._vector_ids() if len(ids.missing)]
        if entries := self.state.proposals.rejected_memories.values():
            texts = [proposal.memory.text for proposal in entries if proposal.memory]
            rejected = np.array([*map(digest, texts)], np.int64)
            parts.append(rejected[self.vectors.vector_ids(rejected) < 0])
        return np.concatenate(parts) if parts else np.empty(0, np.int64)
