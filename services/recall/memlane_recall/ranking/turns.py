"""Ranks a space's turns for a question."""

import math

import numpy as np

from memlane_core.base.arrays import Floats, Ints, Mask, best
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking.candidates import gather, look_up
from memlane_recall.ranking.evidence import Evidence
from memlane_recall.ranking.finalists import FINALISTS, Finalists, final_measures
from memlane_recall.ranking.lookup import Lookup
from memlane_recall.ranking.query import Question, Ranked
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


def _plain_meaning(seen: Evidence) -> float:
    """Return the extra points for each unit of cosine, where the fitted score has little to go on.

    In a small space with none of the query's words, priors and neighbours would outweigh it.
    """
    # The cosine misleads here: a request is closer than its answer, and a name makes any short turn
    # close.
    if seen.by_named or Intent.ASSISTANT in seen.asks:
        return 0
    small = max(1 - len(seen.pool.timeline) / _SMALL_TURNS, 0)
    return _PLAIN_POINTS * small * (1 - seen.best_coverage) ** 2


def _retellings(field: Finalists, kept: Ints) -> Mask | None:
    """For each pair of finalists, tell whether the second is a later telling of the first.

    Return None if there is plainly no such pair.
    """
    seen, pool, top = field.seen, field.seen.pool, field.columns[kept]

    def pairs(values: np.ndarray) -> np.ndarray:
        own = values[top]
        return np.asarray(own[:, None] - own)

    digests = pool.timeline.turns.vector_ids.digests.values[pool.rows[top]]
    same = digests[:, None] == digests
    if field.cosines is not None:
        # Less similarity is needed if both have the query's words, since they may differ in the
        # fact asked for.
        needed = np.where(seen.coverage[top] > _ON_TOPIC, _CORRECTED_COSINE, _RETOLD_COSINE)
        same |= field.cosines.take(kept, axis=0).take(kept, axis=1) >= needed
    if np.count_nonzero(same) == len(top):
        return None
    same &= (pairs(pool.speaker) == 0) & (pool.by_person[top][:, None] == pool.by_person[top])
    same &= (pairs(seen.coverage) <= _RETOLD_COVERAGE) & (pairs(pool.said_at) < 0)
    for row in seen.present[seen.lookup.identifiers]:
        same &= pairs(row) <= 0
    if seen.spans:
        same &= (pairs(seen.during) == 0) & (seen.during[top] > 0)
    return np.asarray(same)


def _newer(field: Finalists, points: Floats, kept: Ints) -> Floats:
    """Return the extra points that put the latest telling of something ahead of earlier ones."""
    lifted, compared = points.copy(), kept[:_COMPARED]
    overtakes = None if Intent.ORIGIN in field.seen.asks else _retellings(field, compared)
    if overtakes is not None:
        said_at = field.said_at[compared].tolist()
        pairs = zip(*(side.tolist() for side in overtakes.nonzero()), strict=True)
        for earlier, later in sorted(pairs, key=lambda pair: said_at[pair[1]]):
            lifted[later] = max(lifted[later], lifted[earlier] + _RETOLD_LEAD)
    return lifted - points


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
    pool, points = seen.pool, first.points(table.values)
    if plain := _plain_meaning(seen):
        points += plain * seen.meaning.cosine
    # Without vectors, a turn with none of the query's words nearby is not a hit.
    if seen.meaning.passages is None:
        near = sum(pool.beside(seen.coverage_track, offset) for offset in (-1, 0, 1)) + seen.during
        points[near + seen.present.max(axis=0, initial=0) == 0] = -np.inf
    columns = best(points, max(limit, FINALISTS), pool.said_at)
    return Finalists(seen, points, columns) if len(columns) else None


def _explained(
    field: Finalists, first: SignalTable, final: SignalTable, scorer: Scorer, kept: Ints
) -> Floats:
    """Return what each measure adds to the points of the finalists that are kept."""
    own = final.values[: -len(first.values)].mean(axis=1)
    usual = np.append(own, _usual(first.names, first.values))
    parts = scorer.contributions(final.values[:, kept], usual)
    plain = _plain_meaning(field.seen) * field.seen.meaning.cosine
    parts[final.names.index(meaning.__name__)] += plain[field.columns[kept]] - plain.mean()
    return parts


def rank_turns(space: SpaceIndex, question: Question, allowed: Mask, limit: int) -> list[Ranked]:
    lookup = look_up(space, question, allowed)
    return rank_found(lookup, question, limit) if lookup else []


def rank_found(lookup: Lookup, question: Question, limit: int) -> list[Ranked]:
    """Rank the turns among which the question's words have been looked up already."""
    seen, rounds = gather(lookup, question, limit), question.rounds
    if not (field := finalists(seen, table := measures(seen), rounds.first, limit)):
        return []
    final = final_measures(field, table)
    points = rounds.final.points(final.values)
    if plain := _plain_meaning(seen):
        points += plain * seen.meaning.cosine[field.columns]
    kept = best(points, max(limit, _COMPARED), field.said_at)
    top, points = field.columns[kept], points[kept]
    newer = _newer(field, points, kept)
    totals = (points + newer).tolist()
    # A reply is as relevant as what it replies to.
    relevance = seen.exchange_relevance[seen.pool.spot[top]].tolist()
    anchor, most = max(*relevance[:_ANCHORS], _LEAST_ANCHOR), max(totals)

    shares = [{"score": 1.0}] * len(top)
    if question.explain:
        parts, names = _explained(field, table, final, rounds.final, kept), final.names
        shares = [_shares(names, *of) for of in zip(parts.T.tolist(), newer.tolist(), strict=True)]
    rows, ranked = seen.pool.rows[top].tolist(), []
    for n in sorted(range(len(top)), key=totals.__getitem__, reverse=True)[:limit]:
        score = anchor * math.exp((totals[n] - most) / _POINTS_SCALE)
        signals = {name: score * part for name, part in shares[n].items()}
        ranked.append(Ranked(rows[n], relevance[n], signals))
    return ranked
