"""Links, which strengthen with use and fade with time."""

from collections import defaultdict
from typing import NamedTuple

from memlane_core.base.times import DAY, micros
from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_schemas.base import Change
from memlane_schemas.links import Edge, LinkAdded, LinkRemoved, MemoriesUsed
from memlane_schemas.memories import MemorySuperseded

_HALF_LIFE = 180 * DAY
# A link never fades completely, because what it states does not become false by going unused.
_LASTING_SHARE = 0.4
_GAIN = 0.25


class LinkEnds(NamedTuple):
    source: str
    target: str
    relation: str

    @classmethod
    def of(cls, edge: Edge) -> "LinkEnds":
        return cls(edge.source, edge.target, edge.relation)


class LinkEntry(NamedTuple):
    weight: float
    refreshed: int
    uses: int
    added: Stamp

    def strength(self, now: int) -> float:
        kept = 0.5 ** (max(now - self.refreshed, 0) / _HALF_LIFE)
        return float(self.weight * (_LASTING_SHARE + (1 - _LASTING_SHARE) * kept))


class LinkState:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.by_ends: dict[LinkEnds, LinkEntry] = {}
        # The dictionaries are ordered sets, because a walk must go the same way on every replica.
        self.around: defaultdict[str, dict[LinkEnds, None]] = defaultdict(dict)

    def apply(self, change: Change, stamp: Stamp) -> None:
        match change:
            case LinkAdded():
                self._set(LinkEnds.of(change), LinkEntry(change.weight, micros(stamp.at), 0, stamp))
            case MemorySuperseded():
                self._hand_on(change)
            case LinkRemoved() if (ends := LinkEnds.of(change)) in self.by_ends:
                del (
                    self.by_ends[ends],
                    self.around[ends.source][ends],
                    self.around[ends.target][ends],
                )
                self._touched["links"].add(ends)
            case MemoriesUsed():
                self._strengthen(set(change.ids), micros(stamp.at))

    def _set(self, ends: LinkEnds, entry: LinkEntry) -> None:
        self.by_ends[ends] = entry
        self.around[ends.source][ends] = self.around[ends.target][ends] = None
        self._touched["links"].add(ends)

    def _hand_on(self, change: MemorySuperseded) -> None:
        """Give a correction the links of what it supersedes.

        The old ones stay, in case it is undone.
        """
        for ends in list(self.around.get(change.id, ())):
            source, target = (change.by if end == change.id else end for end in ends[:2])
            inherited = LinkEnds(source, target, ends.relation)
            resolved = ends.relation == "contradicts" and not change.duplicate
            if source != target and not resolved and inherited not in self.by_ends:
                self._set(inherited, self.by_ends[ends])

    def _strengthen(self, used: set[str], now: int) -> None:
        for source in used:
            for ends in self.around.get(source, ()):
                if ends.source == source and ends.target in used:
                    entry = self.by_ends[ends]
                    faded = entry.strength(now)
                    self._set(
                        ends,
                        LinkEntry(faded + (1 - faded) * _GAIN, now, entry.uses + 1, entry.added),
                    )
