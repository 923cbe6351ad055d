"""Whatever a publisher sends is folded or set aside. Nothing makes the decoder raise."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from memlane_core.domain.screening import screen, screen_invalid
from memlane_core.domain.state import State
from memlane_core.domain.turns import TurnVersions, to_table
from memlane_core.log.records import Stored, decode
from memlane_schemas.events import ACCEPTED
from tests.support.effort import scaled
from tests.support.turns import event, turns

VALID = event("t", turns("Hi.", "Bye.", at="2026-03-01T09:00:00+01:00", speaker="Ada"), title="T")
TIMES = ["0001-01-01T00:00:00+23:59", "9000-12-31T23:59:60Z", "1000-01-01T00:00:00-23:59", 1e18]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(TIMES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def places(value):
    children = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in children:
        yield value, key
        yield from places(value[key])


@st.composite
def altered(draw):
    document = json.loads(VALID)
    for _ in range(draw(st.integers(1, 2))):
        holder, key = draw(st.sampled_from(list(places(document))))
        holder[key] = draw(VALUES)
    return json.dumps(document).encode()


@st.composite
def torn(draw):
    start = draw(st.integers(0, len(VALID)))
    return VALID[:start] + draw(st.binary(max_size=4)) + VALID[start + draw(st.integers(0, 9)) :]


def fold(data, lane="turns", form=""):
    record = decode(Stored(1, "s", lane, form, 10**18, data))
    assert (record.event is None) == bool(record.problem)
    if record.event is None:
        stored = Stored(1, "s", "turns", "", 0, data)
        stored = stored._replace(data=screen_invalid(stored))
        assert screen_invalid(stored) == stored.data
    elif screened := screen(record):
        assert screen(screened) is screened
        to_table(TurnVersions().evolve(record, State())).validate(full=True)
    return record


@settings(max_examples=scaled(600))
@given(altered() | torn())
def test_a_damaged_event_is_folded_or_set_aside(data):
    fold(data)


@given(st.binary() | st.just(VALID), st.sampled_from([key for key in ACCEPTED if key[1]]))
def test_no_other_subject_takes_turns_or_junk(data, subject):
    assert fold(data, *subject).problem


def test_deep_nesting_and_long_numbers_are_set_aside():
    assert fold(b"[" * 1_000_000).problem
    assert fold(VALID.replace(b'"Hi."', b"9" * 100_000)).problem


def test_half_an_emoji_costs_only_itself():
    record = fold(event("t", turns("cut \ud83d", "\udc1d whole \U0001f41d", "written \\ud83d")))

    texts = [turn.text for turn in record.event.data.turns]
    assert texts == ["cut \ufffd", "\ufffd whole \U0001f41d", "written \\ud83d"]
