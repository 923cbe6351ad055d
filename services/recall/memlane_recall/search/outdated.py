"""Whether a turn is the source of a memory that no longer holds."""

from memlane_core.domain.projects import in_scope
from memlane_core.domain.state.memories import Memories, MemoryEntry
from memlane_recall.ranking.query import Question
from memlane_schemas.recall import Replacement


def _has_lapsed(memories: Memories, entry: MemoryEntry, question: Question) -> bool:
    status_change = entry.standing(question.known_at)
    if status_change is None or not in_scope(entry.memory.project, question.project):
        return False
    if status_change.superseded and status_change.superseded.duplicate:
        twin = memories.entries.get(status_change.superseded.by)
        return twin is not None and _has_lapsed(memories, twin, question)
    withdrawn = not entry.keeps_its_place(question.known_at)
    return withdrawn or memories.end(entry, question.known_at)[0] <= question.valid_at


def outdated(
    memories: Memories, turn_key: int, question: Question
) -> tuple[bool, tuple[Replacement, ...]]:
    """And what holds in its place."""
    drawn = memories.by_source_turn.get(turn_key, [])
    lapsed = False
    replacements = {}
    for entry in drawn:
        if not _has_lapsed(memories, entry, question):
            continue
        later = memories.successors(entry, question.known_at)
        now = next(
            (e for e in later if memories.holds(e, question.valid_at, question.known_at)), None
        )
        if now in drawn:  # the turn was misread, and says what holds
            continue
        lapsed = True
        if now:
            replacements[now] = Replacement(id=now.memory.id, text=now.memory.text)
    return lapsed, tuple(replacements.values())
