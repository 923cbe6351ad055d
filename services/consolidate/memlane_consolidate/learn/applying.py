"""Turns the model's checked operations into ordinary commands."""

from collections.abc import Sequence
from datetime import datetime

from memlane_consolidate.learn.operations import INSTANT, Draft, Ending
from memlane_consolidate.space.writer import MemoryWriter
from memlane_consolidate.upkeep import edits
from memlane_consolidate.upkeep.entities import link
from memlane_core.base.times import from_micros, micros
from memlane_core.domain.projects import scope
from memlane_core.domain.state.links import LinkEnds
from memlane_core.domain.state.memories import MemoryEntry
from memlane_core.text.equivalence import same_statement
from memlane_schemas.memories import Source
from memlane_schemas.operations import Operations

_ENDED = "A later turn says that it has ended."


def _end_by(draft: Draft, end: datetime) -> None:
    if draft.start < end < (draft.assertion.valid_to or end + INSTANT):
        draft.change(valid_to=end)


def put_in_order(drafts: Sequence[Draft]) -> list[Draft]:
    """Sort the drafts so that later words replace earlier ones, whichever the model read first."""
    for draft in drafts:
        for other in list(draft.replaces):
            if isinstance(other, Draft) and other.turn.at > draft.turn.at:
                draft.replaces.remove(other)
                other.replaces += [draft] * (draft not in other.replaces)
            elif isinstance(other, MemoryEntry) and other.start > micros(
                max(draft.turn.at, draft.start)
            ):
                draft.replaces.remove(other)
                _end_by(draft, from_micros(other.start))
    ordered = sorted(drafts, key=lambda draft: (draft.turn.at, draft.turn.recorded_at))
    for draft in ordered:
        starts = (x.start if isinstance(x, Draft) else from_micros(x.start) for x in draft.replaces)
        if (latest := max(starts, default=None)) and draft.start <= latest:
            start, end = max(draft.turn.at, latest + INSTANT), draft.assertion.valid_to
            draft.change(valid_from=start, valid_to=end and max(end, start + INSTANT))
    return ordered


class DraftWriter:
    """Writes one round of drafts and endings."""

    def __init__(self, writer: MemoryWriter) -> None:
        self._writer = writer
        self._ids: dict[Draft, str | None] = {}

    def _entry(self, target: Draft | MemoryEntry) -> MemoryEntry | None:
        """Find the version of a memory that is in force now."""
        entries = self._writer.state.memories.entries
        entry = entries.get(self._ids.get(target) or "") if isinstance(target, Draft) else target
        while entry and (change := entry.latest.superseded) and not change.since:
            entry = entries.get(change.by)
        return entry if entry and entry.latest.in_force else None

    def _may_change(self, entry: MemoryEntry, project: str | None) -> bool:
        """A pinned memory is the owner's to change, and a project cannot change a global one."""
        return not entry.pinned and scope(entry.memory.project) == scope(project)

    def _holds_after(self, entry: MemoryEntry, time: datetime) -> bool:
        return self._writer.state.memories.end(entry)[0] > micros(time)

    async def _end(self, entry: MemoryEntry, at: datetime, cause: tuple[object, ...]) -> None:
        await self._writer.write(
            Operations.correct,
            ("end", entry.memory.id, *cause),
            ("ended", entry.memory.text),
            id=entry.memory.id,
            valid_to=max(at, from_micros(entry.start) + INSTANT) if entry.start > 0 else at,
            reason=_ENDED,
        )
        await self._writer.refresh()

    def _corrected(self, draft: Draft) -> dict[str, object]:
        """Give the fields by which a draft takes the place of a memory that was wrong."""
        # Otherwise it would pass for known, and approving the retraction would lose the fact.
        for memory in edits.awaiting_withdrawal(self._writer, draft.turn.key):
            if same_statement(memory.text, draft.assertion.text):
                return {"supersedes": memory.id, "valid_from": memory.valid_from}
        if not (old := draft.corrects and self._entry(draft.corrects)):
            return {}
        if not self._may_change(old, draft.assertion.project):
            draft.conflicts.append(old)
            return {}
        return {
            "supersedes": old.memory.id,
            "valid_from": old.memory.valid_from,
            "sources": (*draft.assertion.sources, Source(type="memory", id=old.memory.id)),
        }

    async def _add(self, draft: Draft) -> None:
        writer, new = self._writer, draft.assertion
        if draft.replaces or draft.corrects or draft.conflicts:
            await writer.refresh()
        fields = {name: getattr(new, name) for name in new.model_fields_set} | {"tags": ()}
        fields |= self._corrected(draft)
        found = (entry for entry in map(self._entry, draft.replaces) if entry)
        old = [entry for entry in dict.fromkeys(found) if self._holds_after(entry, draft.start)]
        draft.conflicts += [entry for entry in old if not self._may_change(entry, new.project)]
        old = [entry for entry in old if self._may_change(entry, new.project)]
        # A memory succeeds one other. The rest are given an end.
        succeeded = old.pop(0) if old and "supersedes" not in fields else None
        fields |= {"supersedes": succeeded.memory.id} if succeeded else {}
        given = {name: value for name, value in fields.items() if value is not None}
        written = await writer.write(
            Operations.remember, draft.once, ("extracted", new.text), **given
        )
        self._ids[draft] = written.id
        if not written.id:
            return
        if not written.new:
            writer.tally["skipped"] += 1
        elif succeeded:
            writer.note("superseded", f"“{succeeded.memory.text}” by “{new.text}”", written.id)
        for entry in old:
            await self._end(entry, draft.start, draft.once)

    async def _link_conflicts(self, draft: Draft) -> None:
        for entry in filter(None, map(self._entry, draft.conflicts)):
            if own := self._ids.get(draft):
                text = f"“{draft.assertion.text}” and “{entry.memory.text}”"
                await link(self._writer, LinkEnds(own, entry.memory.id, "contradicts"), text)

    async def write(self, drafts: Sequence[Draft], endings: Sequence[Ending]) -> None:
        writer, ordered = self._writer, put_in_order(drafts)
        reviewed = writer.state.configuration.policy == "review"
        for place, draft in enumerate(ordered):
            # A proposal cannot be superseded, and neither can what is not written yet. Giving the
            # others their end now also saves each of them a second version.
            for rank, other in enumerate(draft.replaces):
                if isinstance(other, Draft) and (reviewed or rank or other in ordered[place:]):
                    _end_by(other, draft.start)
        for draft in ordered:
            await self._add(draft)
        await writer.refresh()
        for draft in ordered:
            await self._link_conflicts(draft)
        for ending in endings:
            entry = self._entry(ending.entry)
            if entry and self._may_change(entry, ending.turn.project):
                # An old turn cannot end what was said after it.
                told_later = micros(ending.turn.at) < entry.start <= micros(entry.recorded.at)
                if self._holds_after(entry, ending.at) and not told_later:
                    await self._end(entry, ending.at, (ending.turn.key,))
