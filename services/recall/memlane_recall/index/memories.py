"""A space's memories as columns, kept in step with its state. A row is an entry's order."""

import numpy as np
import pyarrow as pa

from memlane_core.base.arrays import GrowableArray, Mask
from memlane_core.base.times import NEVER
from memlane_core.domain.labels import label_hashes
from memlane_core.domain.state import State
from memlane_core.text.terms import terms_column
from memlane_recall.index.keywords import Keywords
from memlane_recall.index.labels import LabelIndex
from memlane_recall.index.turns import Labels
from memlane_recall.index.vector_rows import VectorIds
from memlane_schemas.memories import Memory
from memlane_schemas.storage.backup import SAID_BY_ANOTHER


def _searchable(memory: Memory) -> str:
    reasons = (memory.rationale, memory.cause, memory.fix, *memory.steps, *memory.rejected_options)
    labels = (memory.key, *memory.aliases, *memory.tags, *memory.topics)
    return "\n".join(filter(None, (memory.text, *reasons, *labels)))


class MemoryIndex:
    def __init__(self, state: State) -> None:
        self._state = state
        self.project, self.kind = Labels(), Labels()
        self.periods = GrowableArray(np.int64, 2)
        self.importance = GrowableArray(np.float32)
        self.changed_at = GrowableArray(np.int64)
        self.labels = LabelIndex()
        self.pinned = GrowableArray(np.bool_)
        self.keywords = Keywords()
        self.vector_ids = VectorIds()
        self._topics: dict[str, list[int]] = {}

    def __len__(self) -> int:
        return len(self.periods)

    @property
    def nbytes(self) -> int:
        return self.labels.nbytes + self.keywords.nbytes + self.vector_ids.nbytes + 36 * len(self)

    def refresh(self) -> None:
        memories = self._state.memories
        if added := memories.in_order[len(self) :]:
            new = [entry.memory for entry in added]
            self.project.extend(pa.array([memory.project for memory in new], pa.string()))
            self.kind.extend(pa.array([memory.kind for memory in new]))
            self.importance.extend([memory.importance for memory in new])
            labels = [label_hashes(memory.tags, memory.metadata) for memory in new]
            self.labels.extend(pa.array(labels, pa.list_(pa.int64())))
            self.keywords.extend(terms_column(map(_searchable, new)))
            self.vector_ids.extend(np.array([e.digest for e in added]), np.ones(len(new), bool))
            self.periods.extend(np.zeros((len(new), 2)))
            self.pinned.extend(np.zeros(len(new)))
            self.changed_at.extend(np.zeros(len(new)))
            for entry in added:
                for topic in entry.memory.topics:
                    self._topics.setdefault(topic.casefold(), []).append(entry.order)
        if touched := self._state.take_touched()["memories"]:
            rows = sorted(memories.entries[str(memory_id)].order for (memory_id,) in touched)
            entries = [memories.in_order[row] for row in rows]  # in order, they are near in memory
            self.periods.values[rows] = [memories.period(entry) for entry in entries]
            self.pinned.values[rows] = [entry.pinned for entry in entries]
            self.changed_at.values[rows] = [entry.latest.known_from for entry in entries]

    def _periods_as_known(self, known_at: int) -> np.ndarray:
        """Return each memory's period as it was known then.

        Only those that changed since, or whose timeline did, are recomputed.
        """
        memories, periods = self._state.memories, self.periods.values.copy()
        changed = [
            memories.in_order[row] for row in np.flatnonzero(self.changed_at.values > known_at)
        ]
        timelines = {entry.timeline for entry in changed if entry.timeline}
        changed += [entry for timeline in timelines for entry in memories.timelines[timeline]]
        for entry in changed:
            periods[entry.order] = memories.period(entry, known_at)
        return periods

    def said_by_another(self) -> Mask:
        return self.labels.having(label_hashes([SAID_BY_ANOTHER], {}))

    def holding(self, valid_at: int, known_at: int) -> Mask:
        periods = self.periods.values if known_at == NEVER else self._periods_as_known(known_at)
        return (periods[:, 0] <= valid_at) & (valid_at < periods[:, 1])

    def matching(self, project: str | None, kind: str | None, topic: str | None) -> Mask:
        """Select memories by project, kind and topic, whatever their times."""
        mask = np.ones(len(self), bool) if project is None else self.project.seen_from(project)
        if kind is not None:
            mask &= self.kind.equals(kind)
        if topic is not None:
            on_topic = np.zeros(len(self), bool)
            on_topic[self._topics.get(topic.casefold(), [])] = True
            mask &= on_topic
        return mask
