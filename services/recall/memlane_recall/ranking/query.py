"""Works out a request's query and times once, for all of its rankings."""

from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from memlane_core.base import times
from memlane_core.base.arrays import Floats
from memlane_core.base.times import stored_zone
from memlane_core.index.vectors import QueryVectors, Vector, quantise
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking.query_words import QueryWords, read
from memlane_recall.ranking.scorer import TwoStageScorer
from memlane_schemas.recall import Filter, GetContext, Recall

MEANING_WEIGHT = 0.6
KEYWORD_WEIGHT = 0.4
# `context` leaves out a hit whose `relevance` is below this.
FLOOR = 0.25
_CENTURY = 36_525 * times.DAY


class Ranked(NamedTuple):
    """A ranked row. Its `signals` add up to the score, on one scale for turns and memories."""

    row: int
    relevance: float
    signals: dict[str, float]

    @property
    def score(self) -> float:
        return sum(self.signals.values())


class Question(NamedTuple):
    text: str
    terms: list[int]
    wording: QueryWords
    vectors: QueryVectors | None
    vector: Vector | None
    cosines: Floats
    """The query's cosine with each passage of the space."""
    likeness: Floats
    """The query's cosine with each text, by vector id.

    All are 0 if the query could not be embedded.
    """
    project: str | None
    filter: Filter | None
    zone: ZoneInfo
    now: int
    valid_at: int
    known_at: int
    explain: bool
    rounds: TwoStageScorer


def present(space: SpaceIndex) -> int:
    # Another host's clock may be ahead, and what it has just recorded must hold already.
    return max(times.micros(times.now()), space.last_recorded)


def _today(now: int, zone: ZoneInfo) -> date:
    # The day is kept well inside the calendar's range, so that "ten years ago" is in it too.
    return times.from_micros(min(max(now, -_CENTURY), 50 * _CENTURY)).astimezone(zone).date()


def prepare_question(
    asked: Recall | GetContext,
    vectors: QueryVectors | None,
    space: SpaceIndex,
    rounds: TwoStageScorer,
) -> Question:
    now = times.micros(asked.now) if asked.now else present(space)
    valid_at, known_at = (
        (asked.valid_at, asked.known_at) if isinstance(asked, Recall) else (None, None)
    )
    vector = quantise(vectors.pooled) if vectors else None
    held = space.vectors
    cosines = np.zeros(len(held.matrix), np.float32) if vector is None else held.cosines(vector)
    zone = stored_zone(asked.timezone or space.state.timezone)
    wording = read(asked.query, _today(now, zone))
    return Question(
        text=asked.query,
        terms=[word.term for word in wording.telling] + wording.identifiers,
        wording=wording,
        vectors=vectors,
        vector=vector,
        cosines=cosines,
        likeness=held.best_of_texts(cosines),
        project=asked.project,
        filter=asked.filter,
        zone=zone,
        now=now,
        valid_at=times.micros(valid_at) if valid_at else now,
        known_at=times.micros(known_at) if known_at else times.NEVER,
        explain=asked.explain,
        rounds=rounds,
    )
