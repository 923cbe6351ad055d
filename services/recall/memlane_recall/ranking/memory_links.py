"""How relevance passes along links, from the best matches to memories one or two hops away."""

import math
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from memlane_core.base.arrays import Floats, Mask, best
from memlane_core.base.times import day_of, micros
from memlane_core.domain.state import State
from memlane_core.domain.state.memories import ENTITY_KINDS, MemoryEntry
from memlane_recall.ranking.query import FLOOR, Question

_SEEDS = 5
_HOPS = 2
_LINKS_A_MEMORY = 32
_FEW_LINKS = 3
_STEPPING_STONE = 0.4
_ASKS_WHO = re.compile(r"\b(?:who|whom|whose|which)\b", re.IGNORECASE)


def _share(start: MemoryEntry, end: MemoryEntry, relation: str, hop: int, asks_who: bool) -> float:
    if end.memory.kind in ENTITY_KINDS:
        return 0.97 if asks_who else 0.6
    if hop and start.memory.kind in ENTITY_KINDS and relation == "about":
        return 0.4  # Two facts have little in common just because they are about the same person.
    return 0.8


def _onward(
    state: State, start: MemoryEntry, question: Question, hop: int
) -> Iterator[tuple[MemoryEntry, float]]:
    """Yield each neighbour, with the share of the start's relevance that reaches it."""
    around = state.links.around.get(start.memory.id, {})
    asks_who = _ASKS_WHO.search(question.text) is not None
    # What is linked to everything says little about any one neighbour.
    crowding = math.sqrt(_FEW_LINKS / max(len(around), _FEW_LINKS))
    for ends in islice(reversed(around), _LINKS_A_MEMORY):
        link_state = state.links.by_ends[ends]
        other = ends.target if ends.source == start.memory.id else ends.source
        if (end := state.memories.entries.get(other)) and micros(
            link_state.added.at
        ) <= question.known_at:
            share = _share(start, end, ends.relation, hop, asks_who)
            yield end, share * crowding * link_state.strength(day_of(question.now)) ** 0.2


def spread(state: State, question: Question, relevance: Floats, allowed: Mask) -> dict[int, float]:
    """Return the relevance that links bring to each row, where it exceeds the memory's own.

    It passes only through allowed memories.
    """
    seeds = best(np.where(allowed, relevance, -np.inf), _SEEDS).tolist()
    frontier = {row: float(relevance[row]) for row in seeds if relevance[row] >= FLOOR / 2}
    reached: dict[int, float] = {}
    for hop in range(_HOPS):
        arriving: dict[int, float] = {}
        for row, carried in frontier.items():
            for end, share in _onward(state, state.memories.in_order[row], question, hop):
                other, passed = end.order, carried * share
                if allowed[other] and passed > max(reached.get(other, 0), relevance[other]):
                    reached[other] = arriving[other] = passed
        frontier = dict(sorted(arriving.items(), key=lambda item: -item[1])[: 2 * _SEEDS])
    if not _ASKS_WHO.search(question.text):
        # A bare name answers "who" or "which", and is otherwise only a stepping stone.
        for row in reached:
            if state.memories.in_order[row].memory.kind in ENTITY_KINDS:
                reached[row] = max(reached[row] * _STEPPING_STONE, float(relevance[row]))
    return reached
