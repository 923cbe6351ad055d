"""The `recall` operation on a space that is current."""

from collections.abc import Callable

import numpy as np

from memlane_core.base.arrays import Mask
from memlane_recall.index.filtering import filter_memories, filter_turns
from memlane_recall.index.space import SpaceIndex
from memlane_recall.index.turns import TurnFilter
from memlane_recall.ranking.candidates import look_up
from memlane_recall.ranking.memories import rank_memories
from memlane_recall.ranking.query import Question, Ranked
from memlane_recall.ranking.turns import rank_found
from memlane_recall.search.hits import memory_hit, turn_hit
from memlane_schemas.recall import Hit, Recall

_SPARE = 30


def find_memories(
    space: SpaceIndex,
    question: Question,
    limit: int,
    kind: str | None = None,
    topic: str | None = None,
) -> list[Ranked]:
    if not len(space.memories):
        return []
    return rank_memories(space, question, _holding(space, question, kind, topic), limit)


def _holding(space: SpaceIndex, question: Question, kind: str | None, topic: str | None) -> Mask:
    allowed = space.memories.matching(question.project, kind, topic)
    allowed = filter_memories(space, allowed, question.filter)
    return allowed & space.memories.holding(question.valid_at, question.known_at)


def find_memories_beside_turns(space: SpaceIndex, question: Question, limit: int) -> list[Ranked]:
    """Rank memories without the extractive ones, which only repeat turns.

    Links still pass through a person or a project.
    """
    if not len(space.memories):
        return []
    extractive = space.extractive.values
    allowed = _holding(space, question, None, None)
    allowed &= ~(extractive & space.memories.kind.equals("summary"))
    spare = min(int((allowed & extractive).sum()), _SPARE)
    found = rank_memories(space, question, allowed, limit + spare)
    return [ranked for ranked in found if not extractive[ranked.row]][:limit]


def _leftovers(space: SpaceIndex, question: Question, count: int, below: float) -> list[Ranked]:
    """Rank extractive memories below the other hits, to fill the places that are left."""
    if count <= 0 or not space.extractive.values.any():
        return []
    allowed = _holding(space, question, None, None) & space.extractive.values
    found = rank_memories(space, question, allowed, count)
    scale = min(0.99 * below / found[0].score, 1) if found else 1
    return [
        ranked._replace(signals={name: part * scale for name, part in ranked.signals.items()})
        for ranked in found
    ]


def searched_turns(space: SpaceIndex, asked: Recall, question: Question) -> Mask:
    only_memories = asked.kind or asked.topic or not space.state.configuration.recall_turns
    if only_memories or "turn" not in asked.types:
        return np.zeros(len(space.turns), bool)
    allowed = space.turns.allowed(TurnFilter(question.project, question.known_at))
    return filter_turns(space, allowed, question.filter)


def search(
    space: SpaceIndex,
    asked: Recall,
    question: Question,
    by_model: Callable[[], Question] | None = None,
) -> list[Hit]:
    """`by_model` embeds a question again, if the query table's vectors prove too rough for it."""
    lookup = look_up(space, question, searched_turns(space, asked, question))
    if by_model and not (lookup and lookup.has_most_words()):
        question = by_model()
    turns, memories = rank_found(lookup, question, asked.limit) if lookup else [], []
    if "memory" in asked.types and turns:
        memories = find_memories_beside_turns(space, question, asked.limit)
        free = asked.limit - len(turns) - len(memories)
        memories += _leftovers(space, question, free, turns[-1].score)
    elif "memory" in asked.types:
        memories = find_memories(space, question, asked.limit, asked.kind, asked.topic)
    found = [(each, memory_hit) for each in memories] + [(each, turn_hit) for each in turns]
    found.sort(key=lambda pair: -pair[0].score)
    return [hit(space, ranked, question) for ranked, hit in found[: asked.limit]]
