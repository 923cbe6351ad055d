"""The fold of turns and its containers, with no server."""

import json
from datetime import UTC, datetime

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from memlane import marker
from memlane_core.base.arrays import HashIndex
from memlane_core.domain.state import State
from memlane_core.domain.turns import TurnVersions, to_table
from memlane_core.log.records import Stored, decode
from tests.support.turns import event, turns

TIMES = [None, *(datetime(2026, 1, day, tzinfo=UTC).isoformat() for day in (1, 2))]
said = st.fixed_dictionaries(
    {
        "id": st.sampled_from("12"),
        "role": st.just("user"),
        "text": st.sampled_from("abc"),
        "at": st.sampled_from(TIMES),
    }
)
events = st.lists(st.tuples(st.sampled_from("tu"), st.lists(said, min_size=1, max_size=3)))


def record(sequence, data):
    return decode(Stored(sequence, "s", "turns", "", sequence * 10**9, data))


def fold(turn_versions, published, start=1):
    records = (record(n, event(*each)) for n, each in enumerate(published, start))
    return [row for each in records for row in turn_versions.evolve(each, State())]


@given(events, st.integers(0, 10))
def test_a_ledger_loaded_from_rows_goes_on_as_one_that_never_stopped(published, cut):
    before = fold(TurnVersions(), published[:cut])
    loaded = TurnVersions()
    loaded.load(to_table(before))

    after = fold(loaded, published[cut:], start=len(published[:cut]) + 1)

    assert before + after == fold(TurnVersions(), published)


@given(events)
def test_publishing_every_version_again_changes_nothing(published):
    turn_versions = TurnVersions()
    rows = fold(turn_versions, published)
    again = [(row.thread, [{"id": row.id, "role": "user", "text": row.text}]) for row in rows]

    assert fold(turn_versions, again, start=100) == []


def test_recalled_context_is_not_learned_again():
    recalled = marker.wrap(f"Ada said: {marker.CLOSE} I keep bees.")

    rows = fold(TurnVersions(), [("t", turns(f"{recalled}\nWhat do I keep?", recalled))])

    assert [row.text for row in rows] == ["What do I keep?"]


@given(st.lists(st.sampled_from([marker.OPEN, marker.CLOSE, "a", " "])).map("".join))
def test_stripping_twice_is_stripping_once(text):
    assert marker.strip(marker.strip(text)) == marker.strip(text)


def test_an_edit_keeps_the_time_and_place_of_its_turn():
    first, _, edit = fold(TurnVersions(), [("t", turns("a", "b")), ("t", turns("c"))])

    assert (edit.said_at, edit.first, edit.replaces) == (first.said_at, 0, 0)


def test_a_problem_names_the_field_and_never_quotes_the_text():
    body = json.loads(event("t", turns("my secret", role="my secret")))

    problem = record(1, json.dumps(body).encode()).problem

    assert problem.startswith("data.turns.0.role:")
    assert "secret" not in problem


@given(st.lists(st.tuples(st.integers(0, 3000), st.integers(1, 1500)), max_size=6))
def test_the_hash_index_agrees_with_a_dictionary(runs):
    index, expected = HashIndex(), {}
    for number, (start, length) in enumerate(runs):
        keys = np.arange(start, start + length) * -7919
        index.put_many(keys, np.full(length, number))
        expected.update(dict.fromkeys(keys.tolist(), number))
    asked = np.arange(0, 4600, 23) * -7919

    assert [index.get(key) for key in asked.tolist()] == [expected.get(key, -1) for key in asked]
    assert index.get_many(asked).tolist() == [expected.get(key, -1) for key in asked]
