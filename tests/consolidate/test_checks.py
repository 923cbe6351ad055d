"""What is made of a model's words before any of them is stored."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane_consolidate.learn import dates
from memlane_consolidate.learn.asking import parse
from memlane_consolidate.learn.comparing import Known, rule
from memlane_consolidate.learn.extraction import Extracted, statements
from memlane_consolidate.learn.grounding import find_quote
from memlane_consolidate.run.history import HistoryTurn
from memlane_core.llm.errors import ModelError
from memlane_schemas.memories import Assertion

WEDNESDAY = datetime.fromisoformat("2023-05-10T23:30-07:00")


def drawn(said, speaker="Ada", **fields):
    turn = HistoryTurn("t", "1", "user", speaker, said, None, WEDNESDAY, WEDNESDAY, 1)
    reply = Extracted.model_validate({"memories": [{"turn": 1, "quote": said} | fields]})
    return next(iter(statements(reply, [], [turn])), None)


@pytest.mark.parametrize(
    ("said", "fields"),
    [
        ("I moved to Oslo.", {"text": "Ada moved to Oslo.", "quote": "I live in Oslo"}),
        ("I moved to Oslo.", {"text": "Ada moved to Oslo.", "quote": "I"}),
        ("I moved to Oslo.", {"text": "Ada moved to Oslo.", "turn": 2}),
        ("I moved to Oslo.", {"text": "Ada moved to Rome."}),
        ("I moved to Oslo.", {"text": "Bob moved to Oslo."}),
        ("I moved to Oslo.", {"text": "Ada keeps bees and sells honey."}),
        ("I moved to Oslo.", {"text": " "}),
        ("I have 2 cats.", {"text": "Ada has 3 cats."}),
        ("I have two cats.", {"text": "Ada has three cats."}),
        ("I don't eat meat.", {"text": "Ada eats meat.", "quote": "eat meat"}),
        ("I eat meat.", {"text": "Ada does not eat meat."}),
    ],
)
def test_a_statement_that_its_turn_does_not_bear_out_is_dropped(said, fields):
    assert drawn(said, **fields) is None


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("I have two cats.", "Ada has 2 cats."),
        ("I ran a marathon yesterday!", "Ada ran a marathon on 9 May 2023."),
        ("I don't eat meat.", "Ada does not eat meat."),
        ("I can't wait to visit Rome.", "Ada is going to visit Rome."),
        ("I no longer work at Acme.", "Ada stopped working at Acme."),
        ("The rent is 1,200 a month.", "Ada's rent is 1200 a month."),
        ("I'm vegetarian.", "Ada is vegetarian."),
        ("我住在北京。", "用户住在北京。"),
    ],
)
def test_a_faithful_statement_is_kept(said, text):
    assert drawn(said, text=text).assertion.text == text


def test_a_quote_is_stored_as_the_turn_spells_it():
    assert find_quote("i'm in  OSLO now.", "Well, I’m in Oslo, now!") == "I’m in Oslo, now"


@given(st.text(max_size=30), st.text(max_size=60))
def test_a_found_quote_is_always_in_the_turn(quote, text):
    for said in (text, text + quote):
        found = find_quote(quote, said)
        assert found is None or (found.strip() and found in said)


def test_botched_extras_are_left_out():
    botched = {"kind": "vibe", "importance": 7, "topics": "x", "key": "key", "valid_from": "soon"}

    made = drawn("I moved to Oslo.", text="Ada moved to Oslo.", **botched).assertion

    assert (made.kind, made.importance, made.topics, made.key) == ("fact", 0.5, (), None)
    assert made.valid_from == WEDNESDAY


def test_a_key_belongs_to_the_statements_subject():
    def key(text, given):
        return drawn("Bob and I moved to Oslo.", text=text, key=given).assertion.key

    assert key("Ada moved to Oslo.", "user.home") == "ada.home"
    assert key("Bob moved to Oslo.", "user.home") is None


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
        ('{"memories": []}', "length", "truncated"),
        ("", "stop", "empty"),
        ("Sure!", "stop", "not JSON"),
        ("{}", "stop", "form that was asked"),
        ('{"memories": [{"text": "x"}]}', "stop", "form that was asked"),
    ],
)
def test_a_bad_reply_is_told_apart_from_nothing_found(content, finish, cause):
    assert parse('Here:\n```json\n{"memories": []}\n```', "stop", Extracted).memories == ()
    with pytest.raises(ModelError, match=cause):
        parse(content, finish, Extracted)


@pytest.mark.parametrize(
    ("verdict", "old", "pinned", "action", "key"),
    [
        (
            "replaces",
            {"text": "Ada works at Acme.", "key": "ada.job"},
            False,
            "supersede",
            "ada.job",
        ),
        ("replaces", {"text": "Ada works at Acme."}, False, "supersede", "ada.job"),
        ("replaces", {"text": "Ada works at Acme.", "key": "ada.job"}, True, "contradict", None),
        ("replaces", {"text": "Bob works at Acme."}, False, "contradict", "ada.job"),
        ("replaces", {"text": "Ada's son works at Acme."}, False, "contradict", "ada.job"),
        ("replaces", {"text": "Ada likes tea."}, False, "contradict", "ada.job"),
        (
            "replaces",
            {"text": "Ada works out.", "key": "ada.sport"},
            False,
            "contradict",
            "ada.job",
        ),
        ("unsure", {"text": "Ada works at Acme.", "key": "ada.job"}, False, "contradict", None),
        ("new", {"text": "Ada works at Acme.", "key": "ada.job"}, False, "add", None),
        ("same", {"text": "Ada works at Acme.", "key": "ada.job"}, False, "add", None),
        ("same", {"text": "Ada likes to work."}, False, "add", "ada.job"),
        ("same", {"text": "Ada works for Initech.", "key": "ada.job"}, False, "skip", "ada.job"),
    ],
)
def test_only_the_same_subject_and_attribute_is_superseded(verdict, old, pinned, action, key):
    new = drawn("I work at Initech.", text="Ada works at Initech.", key="ada.job")
    known = Known(Assertion(**old), "old", pinned)

    ruling = rule(new, verdict, None if verdict == "new" else known, [known])

    assert (ruling.action, ruling.fields.get("key", "ada.job")) == (action, key)
