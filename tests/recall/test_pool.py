"""The array shortcuts of ranking give what a plain loop gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane_core.base.arrays import best
from memlane_core.index import vectors
from memlane_core.index.sentence_rows import SENTENCE, Sentences
from memlane_core.statements import details
from memlane_recall.index.pool import REACH, widened
from memlane_recall.index.pool_sentences import PoolSentences


@given(st.lists(st.tuples(st.sampled_from([-np.inf, 0, 1]), st.integers(0, 2))), st.integers(1, 9))
def test_the_best_rows_are_finite_and_ties_go_to_the_later_one(rows, count):
    scores, times = np.array(rows, np.float32).reshape(-1, 2).T
    finite = [n for n, (score, _) in enumerate(rows) if score > -np.inf]

    expected = sorted(finite, key=lambda n: (rows[n], n), reverse=True)[:count]

    assert best(scores, count, times).tolist() == expected


def test_a_track_widened_three_times_holds_the_highest_value_within_reach():
    track = np.pad(np.random.default_rng(0).random((2, 20), np.float32), ((0, 0), (REACH, REACH)))

    wide = widened(widened(widened(track, 1, 0), 1, 1), 2, 2)

    for spot in range(REACH, REACH + 20):
        assert (wide[:, spot] == track[:, spot - REACH : spot + REACH].max(axis=1)).all()


def test_the_sentences_of_chosen_turns_get_their_own_cosines():
    chance, size, counts = np.random.default_rng(0), 32, [2, 0, 3]
    rows = [chance.integers(-60, 60, (n, details.VECTOR.start + size), np.int8) for n in counts]
    query, held = vectors.quantise(chance.normal(size=size)), vectors.VectorSet()
    texts = [
        vectors.Embedded([(0, 1)], query[None], sentences=Sentences(np.ones(len(r), SENTENCE), r))
        for r in rows
    ]
    held.add(vectors.to_batch(range(3), texts))
    pooled = PoolSentences(held.sentences, np.array([0, -1, 1, 2]))

    turns, cosines, _ = pooled.of(np.array([3, 1, 2, 0]), query)

    expected = details.vectors(np.concatenate([rows[2], rows[0]])) @ query / np.linalg.norm(query)
    assert turns.tolist() == [0, 0, 0, 3, 3]
    assert cosines == pytest.approx(expected, abs=1e-5)
