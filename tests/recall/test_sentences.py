"""What a sentence is judged to be must not depend on how or when its thread arrived."""

import random

import numpy as np
import pytest

from memlane_core.domain.turns import Embeddable
from memlane_core.index import vectors
from memlane_core.index.sentence_rows import SENTENCE, Sentences
from memlane_core.index.vectors import Embedded
from memlane_core.log.records import Stored
from memlane_recall.index.space import SpaceIndex
from tests.support.effort import scaled
from tests.support.turns import event


def read(text):
    given = Embeddable(text)
    chance = np.random.default_rng(abs(given.digest))
    rows = np.zeros(chance.integers(0, 5), SENTENCE)
    rows["kinds"] = chance.dirichlet([0.2] * 10, len(rows))
    return given.digest, Embedded([(0, 1)], np.ones((1, 4), np.int8), sentences=Sentences(rows))


def take(space, turns, embedded):
    space.fold(
        Stored(len(space.turns) + n, "s", "turns", "", 0, event(thread, [turn]))
        for n, (thread, turn) in enumerate(turns, 1)
    )
    if embedded:
        digests, texts = zip(*(read(turn["text"]) for _, turn in embedded), strict=True)
        space.take_vectors([vectors.to_batch(digests, texts)])
    space.sentences.refresh(space.turns, space.vectors.sentences)


def verdicts(space):
    rows = np.flatnonzero(space.turns.current()).tolist()
    return space.sentences.verdicts.values[
        [n for row in rows for n in space.sentences.of_turn(row)]
    ]


@pytest.mark.parametrize("seed", range(scaled(4)))
def test_a_space_that_grew_in_steps_judges_as_one_loaded_at_once(seed):
    chance = random.Random(seed)
    turns = []
    for n in range(300):
        turn_id = chance.randrange(n) if n and chance.random() < 0.03 else n  # Some are edits.
        at = f"2026-01-{chance.randint(1, 28):02}T10:00:00Z"
        turn = {"id": str(turn_id), "role": "user", "text": f"text {n}", "at": at}
        turns.append((f"t{turn_id % 7 % 3}", turn))
    at_once, grown = SpaceIndex("s"), SpaceIndex("s")

    take(at_once, turns, turns)
    for start in range(0, len(turns) + 10, 10):  # Vectors come one step after their turns.
        take(grown, turns[start : start + 10], turns[max(start - 10, 0) : start])

    assert len(verdicts(at_once)) > 400
    np.testing.assert_allclose(verdicts(grown), verdicts(at_once), atol=1e-5)
