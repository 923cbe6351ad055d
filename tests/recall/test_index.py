"""The index in this process: how it was filled must not matter, nor how large it is."""

import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memlane_core.base.hashing import digest
from memlane_core.index import vectors
from memlane_core.index import word_vectors as words
from memlane_core.index.vectors import Embedded, QueryVectors
from memlane_core.log.records import Stored
from memlane_core.text.terms import FLAGS, stored_terms, terms
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking import scorer
from memlane_recall.ranking.query import prepare_question
from memlane_recall.search.recall import search
from memlane_schemas.recall import Recall
from tests.support.effort import scaled
from tests.support.histories import history
from tests.support.turns import event

SCORER = scorer.load()


def direction(text):
    return np.random.default_rng(abs(digest(text))).normal(size=(1, 16)).astype(np.float32)


def fold(space, *threads):
    after = len(space.turns)
    space.fold(
        Stored(after + n, "s", "turns", "", 0, event(thread, said))
        for n, (thread, said) in enumerate(threads, 1)
    )


def embed(space, texts):
    embedded = [Embedded([(0, len(text))], vectors.quantise(direction(text))) for text in texts]
    space.take_vectors([vectors.to_batch([*map(digest, texts)], embedded)])


def hits(space, query, **fields):
    asked = Recall(query=query, now="2025-01-01T00:00:00Z", explain=True, **fields)
    own = direction(query)
    return search(
        space,
        asked,
        prepare_question(asked, QueryVectors(own[0], own[:0], np.empty(0)), space, SCORER),
    )


@pytest.mark.parametrize("size", [60, 1500])
def test_an_index_grown_in_small_steps_answers_as_one_loaded_at_once(size):
    chance = random.Random(size)
    turns = [(thread, turn) for thread, said in history(size) for turn in said]
    chance.shuffle(turns)
    turns += [(thread, turn | {"text": "An edit about the garden."}) for thread, turn in turns[:5]]
    at_once, grown = SpaceIndex("s"), SpaceIndex("s")
    fold(at_once, *((thread, [turn]) for thread, turn in turns))
    embed(at_once, [turn["text"] for _, turn in turns])
    for start in range(0, len(turns), step := size // 12):
        part = turns[start : start + step]
        fold(grown, *((thread, [turn]) for thread, turn in part))
        hits(grown, "garden")
        embed(grown, [turn["text"] for _, turn in reversed(part)])

    for query in ("garden music", "When was the dinner in January?", turns[9][1]["text"]):
        assert hits(grown, query) == hits(at_once, query) != []


def test_a_large_space_finds_a_rare_word_a_meaning_and_the_reply_to_them():
    space, threads = SpaceIndex("s"), list(history(3000))
    threads[7][1][20]["text"] = "Where did you hide the theodolite?"
    threads[7][1][21] |= {"text": "I put it in my attic.", "role": "user", "speaker": "Bo"}
    fold(space, *threads)
    embed(space, [turn["text"] for _, said in threads for turn in said])

    assert {"20", "21"} <= {h.id for h in hits(space, "theodolite") if h.thread == "thread-7"}
    assert hits(space, wanted := threads[30][1][4]["text"])[0].text == wanted
    assert len(hits(space, "garden", limit=200)) == 200


TEXT = st.text(st.sampled_from([*"ab May 1.2/-_?,I\n北京é\u0301İ１👍"]), max_size=30)


@given(TEXT | st.text(max_size=30))
def test_a_query_is_cut_into_the_terms_that_a_turn_is_stored_with(text):
    assert [term & ~FLAGS for term in stored_terms(text)] == terms(text)


@settings(max_examples=scaled(60))
@given(st.lists(TEXT, min_size=1, max_size=4), TEXT.filter(str.strip), st.booleans())
def test_any_text_gives_finite_scores_in_order(texts, query, embedded):
    space = SpaceIndex("s")
    fold(space, ("t", [{"id": n, "role": "user", "text": t} for n, t in enumerate(texts)]))
    if embedded:
        embed(space, texts)

    found = hits(space, query)

    json.dumps([hit.model_dump(exclude={"at"}) for hit in found], allow_nan=False)
    assert [hit.score for hit in found] == sorted((hit.score for hit in found), reverse=True)
    assert not embedded or len(found) == sum(map(bool, texts))


def test_the_fast_measures_of_likeness_agree_with_plain_arithmetic():
    chance = np.random.default_rng(0)
    floats = chance.normal(size=(37, 384)).astype(np.float32)
    matrix, held = vectors.quantise(floats), vectors.VectorSet()
    held.add(vectors.to_batch(range(37), [Embedded([(0, 1)], row[None]) for row in matrix]))
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    codes = words.codes(floats)
    signs = np.unpackbits(codes.view(np.uint8), axis=1) * 2.0 - 1
    agreement = signs[:3] @ signs.T / words.BITS

    assert held.cosines(matrix[0]) == pytest.approx(units @ units[0], abs=1e-5)
    assert held.mutual(np.arange(37)) == pytest.approx(units @ units.T, abs=1e-5)
    assert words.closest(codes[:3], codes, np.array([0, 2])) == pytest.approx(
        np.column_stack([agreement[:, :2].max(axis=1), agreement[:, 2:].max(axis=1)])
    )
