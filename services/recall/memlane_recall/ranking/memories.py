"""Ranks a space's memories for a question, and follows links from the best."""

import numpy as np

from memlane_core.base.arrays import Mask, best
from memlane_core.base.hashing import digest
from memlane_core.base.times import day_of
from memlane_core.domain import decay
from memlane_core.domain.projects import in_scope
from memlane_core.domain.state.proposals import ProposalEntry
from memlane_core.text.terms import terms
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking.memory_links import spread
from memlane_recall.ranking.query import FLOOR, KEYWORD_WEIGHT, MEANING_WEIGHT, Question, Ranked

# These are shares of a memory's relevance. It gains for having been kept at all, and more if it is
# important.
_KEPT = 0.15
_IMPORTANCE = 0.2
_FADING = 0.1
_MAY_OVERTAKE = 20


def rank_memories(space: SpaceIndex, question: Question, allowed: Mask, limit: int) -> list[Ranked]:
    if not allowed.any():
        return []
    index = space.memories
    meaning = MEANING_WEIGHT * np.maximum(index.vector_ids.spread(question.likeness), 0)
    keywords = KEYWORD_WEIGHT * index.keywords.match(question.terms).coverage
    relevance = meaning + keywords
    links = np.zeros_like(relevance)
    for row, passed in spread(space.state, question, relevance, allowed).items():
        links[row] = passed - relevance[row]
    relevance += links
    importance = relevance * (_KEPT + _IMPORTANCE * (index.importance.values - 0.5))
    scores = np.where(allowed & (relevance > 0), relevance + importance, -np.inf)
    signals = {"meaning": meaning, "keywords": keywords, "links": links, "importance": importance}

    def ranked(row: int) -> Ranked:
        faded = 1 - decay.strength(space.state.memories.in_order[row], day_of(question.now))
        own = {name: float(values[row]) for name, values in signals.items()}
        return Ranked(
            row, float(relevance[row]), own | {"fading": -_FADING * faded * float(relevance[row])}
        )

    candidates = map(ranked, best(scores, limit + _MAY_OVERTAKE).tolist())
    return sorted(candidates, key=lambda candidate: -candidate.score)[:limit]


def rejected_ideas(space: SpaceIndex, question: Question, limit: int) -> list[ProposalEntry]:
    """Find the rejected proposals on the question's topic, closest first."""
    wanted = set(question.terms)
    close = []
    for proposal in space.state.proposals.rejected_memories.values():
        if (idea := proposal.memory) and in_scope(idea.project, question.project):
            [vector_id] = space.vectors.vector_ids(np.array([digest(idea.text)]))
            meaning = float(question.likeness[vector_id]) if vector_id >= 0 else 0
            if wanted and meaning > FLOOR / 2:
                shared = len(wanted.intersection(terms(idea.text))) / len(wanted)
                close.append((MEANING_WEIGHT * meaning + KEYWORD_WEIGHT * shared, proposal))
    close.sort(key=lambda pair: -pair[0])
    return [proposal for relevance, proposal in close[:limit] if relevance >= FLOOR]
