"""Whether a turn is the source of a memory that no longer holds."""

from memlane_core.base.hashing import turn_key
from memlane_core.domain.projects import in_scope
from memlane_core.domain.state.memories import MemoryEntry, MemoryState
from memlane_core.domain.state.stamp import SLEEP
from memlane_core.text.equivalence import same_statement
from memlane_core.text.sentences import overlaps
from memlane_recall.ranking.query import Question
from memlane_schemas.recall import Replacement

_NAME_WORDS = 2


def _has_lapsed(memories: MemoryState, entry: MemoryEntry, question: Question) -> bool:
    revision = entry.standing(question.known_at)
    if revision is None or not in_scope(entry.memory.project, question.project):
        return False
    if revision.superseded and revision.superseded.duplicate:
        twin = memories.entries.get(revision.superseded.by)
        return twin is not None and _has_lapsed(memories, twin, question)
    withdrawn = not revision.in_force
    return withdrawn or memories.end(entry, question.known_at)[0] <= question.valid_at


def _rests_on(entry: MemoryEntry, key: int, passage: str | None) -> bool:
    sources = entry.memory.sources
    quotes = [s.quote for s in sources if s.thread and s.id and turn_key(s.thread, s.id) == key]
    # Sleep also cites a turn from which it took nothing but a name.
    if entry.memory.author == SLEEP and quotes and sources[0].quote not in quotes:
        quotes = [quote for quote in quotes if len((quote or "").split()) > _NAME_WORDS]
    return any(passage is None or not quote or overlaps(passage, quote) for quote in quotes)


def outdated(
    memories: MemoryState, key: int, question: Question, passage: str | None = None
) -> tuple[bool, tuple[Replacement, ...]]:
    """Tell whether a memory drawn from the turn no longer holds, and return its successor.

    Given a `passage` of the turn, count only the memories that rest on it.
    """
    if not (drawn := memories.by_source_turn.get(key)):
        return False, ()
    lapsed = False
    replacements = {}
    for entry in drawn:
        if not _rests_on(entry, key, passage) or not _has_lapsed(memories, entry, question):
            continue
        later = memories.successors(entry, question.known_at)
        now = next(
            (e for e in later if memories.holds(e, question.valid_at, question.known_at)), None
        )
        # Either the turn was misread and says what holds, or only a date was corrected.
        if now and (now in drawn or same_statement(now.memory.text, entry.memory.text)):
            continue
        lapsed = True
        if now:
            replacements[now] = Replacement(id=now.memory.id, text=now.memory.text)
    return lapsed, tuple(replacements.values())
