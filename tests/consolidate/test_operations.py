"""What is made of a model's words before any of them is stored."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane_consolidate.learn import dates
from memlane_consolidate.learn.batches import Batch, Part, pack
from memlane_consolidate.learn.material import compose
from memlane_consolidate.learn.model_client import parse
from memlane_consolidate.learn.operations import Extracted, check
from memlane_consolidate.learn.quotes import abridged, find_quote
from memlane_consolidate.learn.selection import Line
from memlane_consolidate.space.history import HistoryTurn
from memlane_core.domain.state import State
from memlane_core.llm.errors import ModelError

WEDNESDAY = datetime.fromisoformat("2023-05-10T23:30-07:00")


def part(*texts, thread="t", project=None):
    times = (WEDNESDAY, WEDNESDAY)
    turns = [
        HistoryTurn(thread, str(n), "user", None, text, project, *times, hash((thread, n)))
        for n, text in enumerate(texts, 1)
    ]
    lines = [Line(turn, turn.text, new=True) for turn in turns]
    return Part(lines, turns[0].bookmark(), turns[-1].bookmark())


def checked(reply, *said):
    return check(Extracted.model_validate(reply), compose(State(), Batch([part(*said)]), [], []))


def drawn(said, **fields):
    added = {"turn": 1, "quote": said, "text": "The user moved."} | fields
    return next((draft.assertion for draft in checked({"add": [added]}, said).drafts), None)


@pytest.mark.parametrize(
    "fields",
    [{"quote": "I live in Oslo"}, {"quote": "move"}, {"quote": "…"}, {"turn": 5}, {"text": " "}],
)
def test_a_memory_whose_quote_is_not_in_its_turn_is_dropped(fields):
    assert drawn("I moved to Oslo.", **fields) is None


@pytest.mark.parametrize(
    ("said", "quote", "text"),
    [
        ("Hi, it's Ada here.", "Ada", "The user's name is Ada."),
        ("I'm done with meat.", "done with meat", "The user is vegetarian."),
        ("Ich habe kein Auto mehr.", "kein Auto mehr", "Der Nutzer hat kein Auto."),
        ("我明年五月要去成都。", "明年五月要去成都", "用户2024年5月要去成都。"),
        ("I am, since 2011, a vet.", "I am ... a vet", "The user is a vet."),
    ],
)
def test_a_memory_in_the_models_own_words_is_kept(said, quote, text):
    assert drawn(said, quote=quote, text=text).text == text


def test_a_turn_that_the_model_calls_fiction_gives_no_memory():
    added = [{"turn": n, "quote": "I live on Titan", "text": "On Titan."} for n in (1, 2)]

    found = checked({"fiction": [1], "add": added}, "I live on Titan.", "Enough of that.")

    assert (found.drafts, found.dropped) == ([], 2)
    assert [verdict for _, verdict in found.verdicts] == ["fiction", "own"]


def test_a_name_from_another_turn_cites_that_turn_too():
    added = {"turn": 2, "quote": "He died", "text": "The user's dog Rufus died."}

    [draft] = checked({"add": [added]}, "My dog is Rufus.", "He died.").drafts

    assert [(s.id, s.quote) for s in draft.assertion.sources] == [("2", "He died"), ("1", "Rufus")]


@pytest.mark.parametrize(
    ("fields", "start", "end"),
    [
        ({"kind": "plan", "since": "2023-06-01", "until": "2023-06-03"}, "05-10", "06-04"),
        ({"kind": "plan", "until": "2023-06"}, "05-10", "07-01"),
        ({"kind": "plan"}, "05-10", "11-06"),
        ({"kind": "event", "since": "yesterday", "until": "yesterday"}, "05-09", None),
        ({"kind": "fact", "since": "2023-07-01"}, "07-01", None),
        ({"kind": "fact", "until": "2023-02"}, None, "02-01"),
    ],
)
def test_each_kind_holds_for_its_own_period(fields, start, end):
    made = drawn("I moved.", **fields)

    assert [time and f"{time:%m-%d}" for time in (made.valid_from, made.valid_to)] == [start, end]


@given(st.lists(st.tuples(st.integers(1, 150), st.sampled_from([None, "x"])), max_size=8))
def test_packing_shows_every_turn_once_in_its_threads_order_and_its_own_project(threads):
    parts = [
        part(*["Some words to fill a line. " * 8] * size, thread=str(n), project=project)
        for n, (size, project) in enumerate(threads)
    ]

    batches = pack(parts)

    read = [line.turn for batch in batches for line in batch.lines if line.new]
    for whole in parts:
        assert [t for t in read if t.thread == whole.thread] == [x.turn for x in whole.lines]
    assert all(len({line.turn.project for line in batch.lines}) == 1 for batch in batches)


def test_a_long_turn_keeps_its_ends_and_the_sentences_that_matter():
    text = "Start. " + "x" * 500 + " I am diabetic. " + "y" * 500 + " End."

    assert abridged(text, 12, [(508, 522)]) == "Start. x […] I am diabetic. […] End."


def test_a_quote_is_stored_as_the_turn_spells_it():
    assert find_quote("i'm in  OSLO now.", "Well, I’m in Oslo, now!") == "I’m in Oslo, now"


@given(st.text(max_size=30), st.text(max_size=60))
def test_a_found_quote_is_always_in_the_turn(quote, text):
    for said in (text, text + quote):
        found = find_quote(quote, said)
        assert found is None or (found.strip() and found in said)


def test_botched_details_are_left_out():
    made = drawn("I moved.", kind="vibe", importance=7, topic=[], replaces="m9", since="soon")

    assert (made.kind, made.importance, made.topics, made.valid_from) == (
        "fact",
        0.5,
        (),
        WEDNESDAY,
    )


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("yesterday", "2023-05-09"),
        ("Last week", "2023-05-03"),
        ("last Wednesday", "2023-05-03"),
        ("next Monday", "2023-05-15"),
        ("last June", "2022-06-01"),
        ("three months ago", "2023-02-10"),
        ("in 2 weeks", "2023-05-24"),
        ("since 2019", "2019-01-01"),
        ("2021-03-04", "2021-03-04"),
    ],
)
def test_dates_are_resolved_where_and_when_the_turn_was_said(words, day):
    assert dates.resolve(words, WEDNESDAY).isoformat() == f"{day}T00:00:00-07:00"


@given(st.text(alphabet="0123456789-:T+ lastweekgo", max_size=24))
def test_any_date_is_near_or_unread(words):
    found = dates.resolve(words, WEDNESDAY)
    assert found is None or (found.tzinfo and 1800 < found.year < 2200)


@pytest.mark.parametrize(
    ("content", "finish", "cause"),
    [
        ('{"add": []}', "length", "truncated"),
        ("", "stop", "empty"),
        ("Sure!", "stop", "not JSON"),
        ("{}", "stop", "form that was asked"),
        ('{"add": [{"text": "x"}]}', "stop", "form that was asked"),
    ],
)
def test_a_bad_reply_is_told_apart_from_nothing_found(content, finish, cause):
    assert parse('Here:\n```json\n{"add": []}\n```', "stop", Extracted).add == ()
    with pytest.raises(ModelError, match=cause):
        parse(content, finish, Extracted)
