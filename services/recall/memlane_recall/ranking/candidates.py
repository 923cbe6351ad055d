"""Chooses the turns to score in full: all of a small timeline, or the likeliest parts of a large
one.
"""

import numpy as np

from memlane_core.base.arrays import Floats, Mask, best
from memlane_core.text.features import TextFlag
from memlane_recall.index.keywords import saturated
from memlane_recall.index.pool import CandidatePool
from memlane_recall.index.space import SpaceIndex
from memlane_recall.index.timeline import Timeline
from memlane_recall.ranking import days
from memlane_recall.ranking.evidence import Evidence
from memlane_recall.ranking.lookup import Lookup
from memlane_recall.ranking.query import Question
from memlane_recall.ranking.query_words import Intent

_WHOLE_TURNS = 1200
_SEEDS = 80
_AROUND_SEED = np.arange(-4, 4)
# These weigh the rough score, on about the scale of the full one.
_COSINE_POINTS = 8
_KEYWORD_POINTS = 4
_PERIOD_POINTS = 4
_SPEAKER_POINTS = 2
_PERSONAL_POINTS = 0.5
_COLD_COSINE = 0.2
_IDENTIFIER_WEIGHT = 3


def timeline_of(space: SpaceIndex, allowed: Mask) -> tuple[Timeline, CandidatePool | None]:
    """Return the timeline and, if it is small enough to be scored whole, its pool.

    Both are cached until the space changes.
    """
    stamp = (len(space.turns.vector_ids.missing), np.packbits(allowed).tobytes(), len(allowed))
    if space.last_timeline is None or space.last_timeline[0] != stamp:
        # The old one is freed first, so that two are never held at once.
        space.last_timeline = None
        timeline = Timeline(space.turns, space.vectors, allowed)
        small = len(timeline) <= _WHOLE_TURNS
        whole = CandidatePool(timeline, np.arange(len(timeline))) if small else None
        space.last_timeline = (stamp, timeline, whole)
    return space.last_timeline[1:]


def _rough(lookup: Lookup, question: Question, spans: list[days.Span]) -> Floats:
    timeline, turns = lookup.timeline, lookup.timeline.turns
    cold = np.full(2, _COLD_COSINE, np.float32)
    rough = np.append(question.likeness, cold).take(timeline.vector_ids) * np.float32(
        _COSINE_POINTS
    )
    words, places, times = lookup.found.postings()
    weights = lookup.rarity.copy()
    weights[lookup.names] = 0
    weights[lookup.identifiers] *= _IDENTIFIER_WEIGHT
    worth = weights[words] * saturated(times, timeline.damping[places])
    bm25 = np.bincount(places, worth, len(timeline)).astype("f")
    rough += bm25 * np.float32(_KEYWORD_POINTS / (bm25.max() or 1))
    personal = turns.text_flags.values & TextFlag.PERSONAL.value > 0
    rough += personal.take(timeline.rows) * np.float32(_PERSONAL_POINTS)
    if spans:
        rough += _PERIOD_POINTS * days.said_during(spans, timeline.said_at)
    if lookup.named:
        wanted = np.zeros(len(timeline.has_spoken), np.float32)
        wanted[[code for named in lookup.named for code in named.speakers]] = _SPEAKER_POINTS
        rough += wanted.take(timeline.speaker)
    elif (
        timeline.machine_share and not (Intent.ASSISTANT | Intent.OVERVIEW) & question.wording.asks
    ):
        rough += timeline.by_person * np.float32(_SPEAKER_POINTS)
    return np.asarray(rough)


def look_up(space: SpaceIndex, question: Question, allowed: Mask) -> Lookup | None:
    """Find the query's words among the allowed turns. Return None if no turn is allowed."""
    if not np.count_nonzero(allowed):
        return None
    timeline, whole = timeline_of(space, allowed)
    return Lookup(timeline, question.wording, whole)


def gather(lookup: Lookup, question: Question, limit: int) -> Evidence:
    timeline, pool = lookup.timeline, lookup.whole
    spans = days.spans(question.wording.periods, question.zone, timeline)
    if pool is None:
        seeds = best(_rough(lookup, question, spans), max(limit, _SEEDS), timeline.said_at)
        pool = CandidatePool(
            timeline, np.unique((seeds[:, None] + _AROUND_SEED).clip(0, len(timeline) - 1))
        )
    return Evidence(pool, lookup, question, spans)
