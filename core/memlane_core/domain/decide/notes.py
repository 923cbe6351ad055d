"""The rule for imported notes: each version is stored once, however often it is imported."""

from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b
from itertools import count

from memlane_core.base.times import micros
from memlane_core.domain.decide.memories import keep_from_fading
from memlane_core.domain.decide.repeats import inherit_pin
from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.links import LinkEnds
from memlane_core.domain.state.stamp import IMPORT
from memlane_core.domain.state.timelines import (
    NOTE_REMOVED,
    NOTE_SHORTENED,
    WITHDRAWN_BY_IMPORT,
    MemoryEntry,
)
from memlane_schemas.base import Change
from memlane_schemas.links import Link, LinkAdded
from memlane_schemas.memories import (
    Assertion,
    Memory,
    MemoryAsserted,
    MemoryRestored,
    MemoryRetracted,
    MemorySuperseded,
)
from memlane_schemas.proposals import ProposalOpened
from memlane_schemas.storage.backup import (
    FOLDER,
    REVISION,
    ImportNotes,
    ListNotes,
    Note,
    Novelty,
    Placed,
    StoredNote,
    StoredNotes,
)

_NOTES_PER_PAGE = 500


@dataclass
class ImportPlan:
    notes: list[Placed] = field(default_factory=list)
    links: list[Novelty] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)


def _id(note: Note, attempt: int) -> str:
    """Derive the same id at each import, so that a retraction or an erasure lasts."""
    name = repr((note.project, note.key, note.text, attempt))
    return blake2b(name.encode(), digest_size=6).hexdigest()


def _latest(state: State, project: str | None, key: str | None) -> MemoryEntry | None:
    """Return the version of a note that was imported last."""
    versions = state.memories.timeline(project, key)
    imported = (entry for entry in versions if entry.memory.author == IMPORT)
    return max(imported, key=lambda entry: entry.order, default=None)


def _is_stale(note: Note, latest: MemoryEntry | None) -> bool:
    """Tell whether a note comes from an older export than the stored version."""
    written = note.valid_from if note.revised else None
    return bool(latest and written and micros(written) < latest.start)


def _twin(note: Note, state: State) -> MemoryEntry | None:
    for entry in state.memories.worded(note.text):
        if scope(entry.memory.project) == scope(note.project) and entry.status == "active":
            return entry
    return None


def _was_withdrawn(entry: MemoryEntry) -> bool:
    return bool(entry.retracted and entry.retracted.reason in WITHDRAWN_BY_IMPORT)


def _taken_back(note: Note, state: State) -> Placed | None:
    """Find the note if it was imported without its speaker, and the owner has since removed it."""
    name = _id(note.model_copy(update={"text": note.unattributed}), 0)
    if name in state.erasures.ids:
        return Placed(id=name, novelty="erased")
    entry = state.memories.entries.get(name)
    is_removed = entry and not entry.latest.in_force and not _was_withdrawn(entry)
    return Placed(id=name, novelty="known") if is_removed else None


def _place(note: Note, state: State) -> Placed:
    if note.unattributed and (placed := _taken_back(note, state)):
        return placed
    latest = _latest(state, note.project, note.key)
    for attempt in count():
        name = _id(note, attempt)
        entry = state.memories.entries.get(name)
        if name in state.erasures.ids:
            return Placed(id=name, novelty="erased")
        if entry is None:
            break
        # A note that has gone back to an earlier wording is a new version, under the next id.
        replaced = note.may_return and latest is not None and latest is not entry
        # A file from before the withdrawal does not show that the note has come back.
        returns = _was_withdrawn(entry) and not 0 < _revision(note) < micros(entry.latest.stamp.at)
        if not replaced and not returns:
            return Placed(id=name, novelty="known")
    if name in state.proposals.entries:
        return Placed(id=name, novelty="known")
    if known := (latest if _is_stale(note, latest) else None if latest else _twin(note, state)):
        return Placed(id=known.memory.id, novelty="known")
    return Placed(id=name, novelty="new")


def _assert(note: Note, name: str, state: State, context: DecisionContext) -> list[Change]:
    fields = {field: getattr(note, field) for field in Assertion.model_fields}
    fields["sources"] = [s for s in note.sources if context.has_turn(s.thread or "", s.id or "")]
    fields["valid_from"] = since = _since(note, state, context.now)
    timeline = state.memories.timeline(note.project, note.key)
    before = next((e for e in reversed(timeline) if e.status in ("active", "archived")), None)
    fields["supersedes"] = before.memory.id if before else None
    asserted = MemoryAsserted(memory=Memory(**fields, id=name, author=IMPORT), undated=False)
    if note.proposed:
        return [ProposalOpened(id=name, group=IMPORT, changes=(asserted,))]
    if before and before.memory.text == note.unattributed:
        # It was never true of the owner, so it is corrected and not merely ended.
        return [asserted, MemoryRetracted(id=before.memory.id, reason=NOTE_SHORTENED)]
    if before:
        superseded = MemorySuperseded(id=before.memory.id, by=name, since=since)
        return [asserted, superseded, *inherit_pin(before, name)]
    return [asserted]


def _since(note: Note, state: State, now: datetime) -> datetime | None:
    """Return when a version starts. A first version without a time is left undated."""
    stated = note.valid_from if note.valid_from and note.valid_from <= now else None
    timeline = state.memories.timeline(note.project, note.key)
    if timeline and not (stated and micros(stated) > timeline[-1].start):
        return now
    return stated


def _surplus(note: Note, state: State) -> list[Change]:
    """Withdraw the parts that a note no longer has."""
    changes: list[Change] = []
    part = (note.parts or 0) + 1
    while note.parts and (entry := _latest(state, note.project, f"{note.key}#{part}")):
        if entry.status in ("active", "archived"):
            changes.append(MemoryRetracted(id=entry.memory.id, reason=NOTE_SHORTENED))
        part += 1
    return changes


def _is_withdrawable(entry: MemoryEntry) -> bool:
    """A note that the owner has restored after a withdrawal is theirs to keep."""
    restored = any(revision.reason == NOTE_REMOVED for revision in entry.history)
    return entry.memory.author == IMPORT and entry.status == "active" and not restored


def _revision(memory: Assertion) -> int:
    revision = memory.metadata.get(REVISION)
    return revision if isinstance(revision, int) else 0


def _is_listed(memory: Memory, prefix: str | None) -> bool:
    if prefix is None:
        return not memory.key and FOLDER in memory.metadata
    return bool(memory.key and memory.key.startswith(prefix))


def listed(asked: ListNotes, state: State) -> StoredNotes:
    found = [
        entry.memory
        for entry in state.memories.in_order
        if entry.memory.id > asked.after and _is_listed(entry.memory, asked.prefix)
        if _is_withdrawable(entry)
    ]
    return StoredNotes(
        notes=tuple(
            StoredNote(
                id=memory.id,
                key=memory.key,
                folder=str(memory.metadata.get(FOLDER, "")) or None,
                revision=_revision(memory),
            )
            for memory in sorted(found, key=lambda memory: memory.id)[:_NOTES_PER_PAGE]
        )
    )


def plan(command: ImportNotes, state: State, context: DecisionContext) -> ImportPlan:
    made = ImportPlan()
    added: dict[object, str] = {}
    for note in command.notes:
        placed = _place(note, state)
        identity = (scope(note.project), note.key) if note.key else placed.id
        if placed.novelty == "new" and identity in added:
            placed = Placed(id=added[identity], novelty="known")
        elif placed.novelty == "new":
            added[identity] = placed.id
            made.changes += _assert(note, placed.id, state, context)
        elif known := state.memories.entries.get(placed.id):
            made.changes += keep_from_fading(known)
            if known.status == "archived":
                made.changes.append(MemoryRestored(id=placed.id, reason="imported again"))
        made.changes += _surplus(note, state)
        made.notes.append(placed)
    for entry in filter(None, map(state.memories.entries.get, dict.fromkeys(command.withdraw))):
        if _is_withdrawable(entry):
            made.changes.append(MemoryRetracted(id=entry.memory.id, reason=NOTE_REMOVED))
    for edge in command.links:
        ends = LinkEnds(edge.source, edge.target, edge.relation)
        made.links.append("known" if ends in state.links.by_ends else "new")
        present = edge.source in state.memories.entries and edge.target in state.memories.entries
        if present and ends not in state.links.by_ends:
            weight = Link.model_fields["weight"].default
            made.changes.append(LinkAdded(**ends._asdict(), weight=weight))
    return made


@rule.register
def import_notes(command: ImportNotes, state: State, context: DecisionContext) -> Decision:
    return Decision(() if command.dry_run else tuple(plan(command, state, context).changes))
