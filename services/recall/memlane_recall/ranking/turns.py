"""Ranks a space's turns for a question."""

import numpy as np

from memlane_core.base.arrays import Floats, Ints, Mask, best
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking.candidates import gather
from memlane_recall.ranking.evidence import Evidence
from memlane_recall.ranking.finalists import FINALISTS, Finalists, final_measures
from memlane_recall.ranking.query import KEYWORD_WEIGHT, MEANING_WEIGHT, Question, Ranked
from memlane_recall.ranking.query_words import Intent
from memlane_recall.ranking.scorer import Scorer
from memlane_recall.ranking.signals import SignalTable, meaning, measures, situation

# A turn that is this many points behind the best has about a third of its score.
_POINTS_SCALE = 8
_ANCHORS = 3
_LEAST_ANCHOR = 0.02
_EMPTY_TURNS = 3
_SMALL_TURNS = 200
_PLAIN_POINTS = 80
_COMPARED = 10
_RETOLD_COSINE = 0.85
_CORRECTED_COSINE = 0.7
_ON_TOPIC = 0.6
_RETOLD_COVERAGE = 0.15
_RETOLD_LEAD = 0.01


def _relevance(seen: Evidence) -> Floats:
    """Measure how well each turn matches by itself, on the same scale as memories.

    Points, by contrast, only compare turns with each other.
    """
    if not seen.lookup.has_topic and seen.during.any():
        return seen.during / np.float32(2)  # "What did we say yesterday?" asks for all of that day.
    cosine = np.maximum(seen.meaning.cosine, 0)
    coverage = seen.weights @ seen.present[seen.lookup.topic]
    # Without a vector, the words stand in for the meaning.
    alike = np.where(seen.pool.warm & (seen.meaning.passages is not None), cosine, coverage / 2)
    return np.asarray(MEANING_WEIGHT * alike + KEYWORD_WEIGHT * coverage)


def _plain_meaning(seen: Evidence) -> Floats:
    """Give extra points for the cosine where the fitted score has little else to go on.

    In a small space with none of the query's words, priors and neighbours would outweigh it.
    """
    small = max(1 - len(seen.pool.timeline) / _SMALL_TURNS, 0)
    wordless = 1 - float(seen.coverage.max())
    # The cosine misleads here: a request is closer than its answer, and a name makes any short turn
    # close.
    if Intent.ASSISTANT in seen.asks or seen.by_named:
        small = 0
    return seen.meaning.cosine * np.float32(_PLAIN_POINTS * small * wordless**2)


def _retellings(seen: Evidence, top: Ints) -> Mask:
    """For each pair of turns, whether one speaker says much the same in both."""
    pool, turns = seen.pool, seen.pool.timeline.turns

    def pairs(values: np.ndarray) -> np.ndarray:
        return np.asarray(values[top][:, None] - values[top])

    digests = turns.vector_ids.digests.values[pool.rows[top]]
    same = digests[:, None] == digests
    if (passages := seen.meaning.passages) is not None:
        cosines, warm = pool.timeline.vectors.mutual(passages[top]), pool.warm[top]
        # Less similarity is needed if both have the query's words, since they may differ in the
        # fact asked for.
        needed = np.where(seen.coverage[top] > _ON_TOPIC, _CORRECTED_COSINE, _RETOLD_COSINE)
        same |= (cosines >= needed) & warm & warm[:, None]
    same &= (pairs(pool.speaker) == 0) & (pool.by_person[top][:, None] == pool.by_person[top])
    same &= pairs(seen.coverage) <= _RETOLD_COVERAGE
    for row in seen.present[seen.lookup.identifiers]:
        same &= pairs(row) <= 0
    return np.asarray(same)


def _newer(seen: Evidence, points: Floats, top: Ints) -> Floats:
    """Return the extra points that put the latest telling of something ahead of
    the earlier ones.
    """
    lifted = points.copy()
    said_at = seen.pool.said_at[top]
    overtakes = _retellings(seen, top) & (said_at[:, None] < said_at)
    if seen.spans:
        overtakes &= (during := seen.during[top])[:, None] == during
        overtakes &= during > 0
    if Intent.ORIGIN not in seen.asks and overtakes.any():
        for later in np.argsort(said_at, kind="stable"):
            earlier = lifted[overtakes[:, later]]
            lifted[later] = max(lifted[later], earlier.max(initial=-np.inf) + _RETOLD_LEAD)
    return np.asarray(lifted - points)


def _usual(names: list[str], table: Floats) -> Floats:
    """Average the pool's measures with a few empty turns, so that even a single turn stands out."""
    empty = np.array([name != situation.__name__ for name in names]) * _EMPTY_TURNS
    return np.asarray(table.sum(axis=1) / (table.shape[1] + empty), np.float32)


def _shares(names: list[str], parts: list[float], newer: float) -> dict[str, float]:
    """Split a turn's lead over the usual turn among the signals.

    Almost no lead is credited to `base`.
    """
    summed = dict.fromkeys(names, 0.0)
    for name, part in zip(names, parts, strict=True):
        summed[name] += part
    summed |= {"newer": newer, "base": max(1 - newer - sum(parts), 0)}
    shown = {name: part for name, part in summed.items() if abs(part) > 1e-4}
    whole = sum(shown.values())
    return {name: part / whole for name, part in shown.items()}


def finalists(seen: Evidence, table: SignalTable, first: Scorer, limit: int) -> Finalists | None:
    pool = seen.pool
    points = first.points(table.values) + _plain_meaning(seen)
    # Without vectors, a turn with none of the query's words nearby is not a hit.
    if seen.meaning.passages is None:
        near = pool.beside(pool.within(seen.coverage_track, 1, 1)) + seen.during
        points[near + seen.present.max(axis=0, initial=0) == 0] = -np.inf
    columns = best(points, max(limit, FINALISTS), pool.said_at)
    return Finalists(seen, points, columns) if len(columns) else None


def _scores(seen: Evidence, top: Ints, points: Floats) -> tuple[Floats, Floats]:
    """Return each turn's relevance, and its score on that same scale."""
    pool, relevance = seen.pool, _relevance(seen)
    # A reply is as relevant as what it replies to.
    replied_to = pool.beside(pool.within(pool.track(relevance[None]), 1, 0))[0]
    relevance = np.maximum(relevance[top], replied_to[top])
    anchor = max(float(relevance[:_ANCHORS].max()), _LEAST_ANCHOR)
    return relevance, anchor * np.exp((points - points.max()) / _POINTS_SCALE)


def rank_turns(space: SpaceIndex, question: Question, allowed: Mask, limit: int) -> list[Ranked]:
    if not allowed.any():
        return []
    seen = gather(space, question, allowed, limit)
    if not (field := finalists(seen, table := measures(seen), question.rounds.first, limit)):
        return []
    names, values = final_measures(field, table)
    plain = _plain_meaning(seen)
    points = question.rounds.final.points(values) + plain[field.columns]
    kept = best(points, max(limit, _COMPARED), seen.pool.said_at[field.columns])
    top, points = field.columns[kept], points[kept]
    newer = np.zeros(len(top), np.float32)
    newer[:_COMPARED] = _newer(seen, points[:_COMPARED], top[:_COMPARED])
    relevance, scores = _scores(seen, top, points := points + newer)

    shares = [{"score": 1.0}] * len(top)
    if question.explain:
        comparing = values[: -len(table.names)].mean(axis=1)
        usual = np.append(comparing, _usual(*table))
        parts = question.rounds.final.contributions(values[:, kept], usual)
        parts[names.index(meaning.__name__)] += plain[top] - plain.mean()
        shares = [_shares(names, *of) for of in zip(parts.T.tolist(), newer.tolist(), strict=True)]
    rows, relevant, score = seen.pool.rows[top].tolist(), relevance.tolist(), scores.tolist()
    return [
        Ranked(rows[n], relevant[n], {name: score[n] * part for name, part in shares[n].items()})
        for n in np.argsort(-points, kind="stable")[:limit].tolist()
    ]
