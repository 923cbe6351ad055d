"""Works out what an erasure removes: its target, and everything derived from that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pydantic import BaseModel

from memlane_core.base.hashing import digest, turn_key
from memlane_core.domain.screening import mark, marks
from memlane_core.domain.state.erasure import covers
from memlane_core.log.records import Record
from memlane_core.text.terms import stems
from memlane_ingest.erasure import versions
from memlane_ingest.erasure.blocks import BlockCleaner
from memlane_ingest.erasure.repeats import Repeated, by_assistant, wording
from memlane_schemas.base import Change
from memlane_schemas.blocks import BlockWritten
from memlane_schemas.erasure import Erase, ErasureOrdered
from memlane_schemas.events import ChangesCommitted, TurnsRecorded
from memlane_schemas.links import MemoriesUsed
from memlane_schemas.memories import (
    MemoriesArchived,
    MemoryAsserted,
    MemorySuperseded,
    Source,
)
from memlane_schemas.proposals import ProposalOpened
from memlane_schemas.spaces import SpaceConfigured
from memlane_schemas.turns import ThreadSummarised, TurnRef, TurnsCooled

# These orders take some turns of a thread, and leave the rest of it.
_SOME_TURNS = ("turn", "turns")


def order_for(asked: Erase, order_id: str) -> ErasureOrdered:
    if asked.thread and asked.turn:
        turn = turn_key(asked.thread, asked.turn)
        return ErasureOrdered(id=order_id, of="turn", thread=digest(asked.thread), turn=turn)
    if asked.thread:
        return ErasureOrdered(id=order_id, of="thread", thread=digest(asked.thread))
    return ErasureOrdered(
        id=order_id, of="memory" if asked.memory else "space", memory=asked.memory
    )


@dataclass
class ErasedTurns:
    """Collects the turns that an order erases, from messages that have been screened."""

    order: ErasureOrdered
    marks: set[int] = field(default_factory=set)
    keys: set[int] = field(default_factory=set)
    examples: dict[str, str] = field(default_factory=dict)
    repeats: list[tuple[str, str]] = field(default_factory=list)
    said: list[str] = field(default_factory=list)
    """What people said in the erased turns. `since` is the sequence of the first such message."""
    since: int = 0
    texts: set[str] = field(default_factory=set)
    """What anybody said in them, unless the order takes a space or old turns."""
    _titles: set[tuple[str, str]] = field(default_factory=set)
    _words: set[str] = field(default_factory=set)

    def add(self, event: TurnsRecorded, sequence: int) -> bool:
        """Collect the message's erased turns, and return whether it has any."""
        said = event.data
        going = [turn for turn in said.turns if covers(self.order, said.thread, turn.id)]
        for turn in going:
            self.marks |= marks(said.thread, turn.id, turn.text)
            self.keys.add(turn_key(said.thread, turn.id))
            if self.order.of in ("turn", "thread"):
                self.texts.add(turn.text)
                if turn.role == "user" and not turn.synthetic:
                    self.said.append(turn.text)
                    self.since = self.since or sequence
            if len(self.examples) < 10:
                self.examples[turn.id] = turn.text
            if self.order.of in _SOME_TURNS:
                self._words.update(stems(turn.text))
        if said.title:
            self._titles.add((said.thread, said.title))
        return bool(going)

    def add_repeats(self, repeated: Repeated) -> int:
        """Add the assistant's repeats and return their number. Each is a message of its own."""
        for thread, texts in repeated.turns.items():
            self.marks.update(mark(thread, id, text) for id, text in texts.items())
            self.keys.update(turn_key(thread, id) for id in texts)
            self.repeats += texts.items()
        return len(self.repeats)

    def titles(self) -> list[tuple[str, str]]:
        """Return the titles to erase, each with its thread.

        Front ends make a title from a turn, so erasing one turn also erases a title if the turn has
        at least half of the title's words.
        """
        return sorted(
            (thread, title)
            for thread, title in self._titles
            if self.order.of not in _SOME_TURNS
            or 2 * len(self._words.intersection(words := set(stems(title)))) >= len(words) > 0
        )

    def title_marks(self) -> set[int]:
        """Return marks for the erased titles, since front ends send a title again and again."""
        titles = self.titles() if self.order.of in _SOME_TURNS else ()
        return {each for thread, title in titles for each in marks(thread, "", title)}


def unfolded(changes: Iterable[Change]) -> Iterator[Change]:
    for change in changes:
        yield change
        if isinstance(change, ProposalOpened):
            yield from change.changes


class ErasedChanges:
    """Works out what remains of each of a space's commits.

    `ids` are those that earlier erasures took, or this one before it was interrupted. `before`
    is the order's sequence: what was said after it is not the order's to take.
    """

    def __init__(
        self,
        order: ErasureOrdered,
        before: int,
        commits: Sequence[Record],
        ids: set[str],
        repeated: Repeated | None = None,
    ) -> None:
        self.ids = set(ids)
        self.requests: set[int] = set()
        self.gone: list[Change] = []
        """The changes that are dropped, and the block versions that lose lines."""
        self.remains: dict[int, Record | None] = {}
        """What remains of each commit that changes, by sequence. None means that nothing does."""
        self._order = order
        self._repeated = repeated or Repeated()
        self._blocks: defaultdict[str, BlockCleaner] = defaultdict(BlockCleaner)
        self._memories = versions.fold_memories(commits, ids)
        if order.memory:
            every = list(unfolded(change for commit in commits for change in commit.changes))
            same = versions.copies(order.memory, every)
            self.ids |= same | versions.earlier_versions(order.memory, same, self._memories)
        # A change can only name what came before it, so one pass finds all that is derived.
        for commit in commits:
            self._wholly = order.of == "space" and commit.sequence < before
            self._may_repeat = commit.sequence > self._repeated.since and by_assistant(commit)
            self._clean_commit(commit)

    def _clean_commit(self, record: Record) -> None:
        if not isinstance(event := record.event, ChangesCommitted):
            return
        commit = event.data
        kept = tuple(filter(None, (self._clean(change) for change in commit.changes)))
        if kept == commit.changes:
            return
        self.requests.add(digest(event.id))
        if commit.request_id and (not kept or commit.result in self.ids):
            self.requests.add(digest(commit.request_id))
            commit = commit.model_copy(update={"request_id": None})
        event = event.model_copy(update={"data": commit.model_copy(update={"changes": kept})})
        self.remains[record.sequence] = replace(record, event=event) if kept else None

    def _clean(self, change: Change, *, proposed: bool = False) -> Change | None:
        # Settings stay, or erasing a space would let its agents write without review.
        if change.type.startswith("erasure.") or isinstance(change, SpaceConfigured):
            return change
        kept = self._what_remains(change, proposed)
        if kept is None:
            if isinstance(change, MemoryAsserted):
                self.ids.add(change.memory.id)
                entry = self._memories.entries.get(change.memory.id)
                if entry and entry.stands_from is None:
                    self.ids.add(versions.withdrawn_mark(change.memory.id))
            elif isinstance(change, ProposalOpened):
                self.ids.add(change.id)
        if not proposed and (kept is None or (kept != change and isinstance(kept, BlockWritten))):
            self.gone.append(change)
        return kept

    def _what_remains(self, change: Change, proposed: bool) -> Change | None:
        repeats = self._may_repeat and any(map(self._repeated.words.found_in, wording(change)))
        match change:
            case BlockWritten():
                erased = self._wholly or repeats or self._names_erased(change.sources)
                return self._blocks[change.name].clean(change, erased=erased, proposed=proposed)
            case _ if self._wholly or repeats:
                return None
            case ThreadSummarised() if change.thread in self._repeated.turns:
                return None
            case ProposalOpened():
                kept = [self._clean(inner, proposed=True) for inner in change.changes]
                if None in kept[:1] or self._names_erased((change.id, change.action)):
                    return None
                return change.model_copy(update={"changes": tuple(filter(None, kept))})
            case MemoryAsserted(memory=memory):
                return None if self._names_erased((memory.id, memory.sources)) else change
            case MemorySuperseded() if change.by in self.ids and change.id not in self.ids:
                # A memory that was corrected stays superseded, but a merged duplicate becomes
                # active again.
                if change.duplicate or proposed or versions.withdrawn_mark(change.by) in self.ids:
                    return None
                return change.model_copy(update={"reason": None})
            case TurnsCooled():
                return self._without_erased(change, "turns")
            case MemoriesUsed() | MemoriesArchived():
                return self._without_erased(change, "ids")
        return None if self._names_erased(change) else change

    def _without_erased(self, change: Change, name: str) -> Change | None:
        kept = tuple(item for item in getattr(change, name) if not self._names_erased(item))
        return change.model_copy(update={name: kept}) if kept else None

    def _names_erased(self, value: object) -> bool:
        """Search every field for something erased, which also covers new kinds of change."""
        match value:
            case str():
                return value in self.ids
            case Source(type="turn") | TurnRef():
                repeat = value.id in self._repeated.turns.get(value.thread or "", ())
                return repeat or self._covers(value.thread or "", value.id)
            case tuple():
                return any(map(self._names_erased, value))
            case BaseModel():
                thread = getattr(value, "thread", None)
                # A reminder or a mark on a thread must outlast the ageing of the thread's turns.
                goes_too = self._order.of != "turns" or isinstance(value, ThreadSummarised)
                if isinstance(thread, str) and goes_too and self._covers(thread, None):
                    return True
                return any(map(self._names_erased, vars(value).values()))
        return False

    def _covers(self, thread: str, turn_id: str | None) -> bool:
        return self._order.of != "space" and covers(self._order, thread, turn_id)
