"""The readers of JSON and of dates."""

import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane_core.capture.prompts import own_words
from memlane_core.transfer.importing import records
from memlane_core.transfer.importing.dates import TimeParser
from memlane_core.transfer.importing.formats.people import whatsapp
from memlane_core.transfer.importing.items import Skipped, UnreadableItem

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3), max_leaves=5)
LAYOUTS = (
    json.dumps,
    lambda items: json.dumps(items, indent=1, ensure_ascii=False),
    lambda items: json.dumps({"count": 1, "results": items, "next": [None]}),
    lambda items: "\n".join(json.dumps(item, ensure_ascii=False) for item in items),
)


def read(text):
    return [record.value for record in records.records(io.StringIO(text))]


@given(
    st.lists(st.dictionaries(st.sampled_from("abc"), values), max_size=4),
    st.sampled_from(LAYOUTS),
    st.integers(1, 40),
)
def test_records_are_the_same_wherever_a_chunk_ends(items, layout, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_CHUNK", chunk)

        assert read(layout(items)) == items


def test_a_file_that_is_damaged_throughout_is_given_up(monkeypatch):
    monkeypatch.setattr(records, "DAMAGED_IN_A_ROW", 3)

    assert read('x\nx\n{"a": 1}\n' * 2)[-1] == {"a": 1}
    assert "cannot be read to its end" in read("x\n" * 100)[3].reason


def test_an_oversized_line_is_passed_over(monkeypatch):
    monkeypatch.setattr(records, "_CHUNK", 100)
    monkeypatch.setattr(records, "RECORD_CHARACTERS", 2000)

    found = read(json.dumps({"a": "x" * 9000}) + '\n{"b": 1}')

    assert found == [Skipped("a record is limited to 2000 characters"), {"b": 1}]


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-14T09:05:00Z",
        "2026-03-14 10:05+01:00",
        " 2026-03-14 09:05:00 UTC",
        "2026/03/14 09:05",
        "14.03.2026 09:05",
        "3/14/2026 9:05 AM",
        "March 14, 2026 9:05am",
        "Sat, 14 Mar 2026 09:05:00 GMT",
        "Sat Mar 14 2026 10:05:00 GMT+0100 (Central European Standard Time)",
        "2026-3-14@09h05m00s",
        1773479100,
        1773479100000,
        "1773479100.0",
    ],
)
def test_other_spellings_give_the_same_time(written):
    assert TimeParser(UTC).read(written) == datetime(2026, 3, 14, 9, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "written", ["01/02/2026", "March 14", "09:05", "14 March 2026 9:05 CST", 46095, True, 1e300]
)
def test_an_ambiguous_or_partial_time_is_not_guessed(written):
    with pytest.raises(UnreadableItem):
        TimeParser(UTC).read(written)


def test_the_order_of_day_and_month_can_be_given():
    assert TimeParser(UTC, day_first=True).read("01/02/2026").month == 2
    assert TimeParser(UTC, day_first=False).read("01/02/2026").month == 1
    assert TimeParser(UTC, day_first=True).read("2026/01/02").month == 1


def test_talking_about_a_tag_is_the_persons_own_words():
    assert own_words("What is <system-reminder> for?") == "What is <system-reminder> for?"


def test_a_chats_date_in_another_calendar_is_refused():
    text = "1447/1/25, 15:05 - Ada: Hello"

    with pytest.raises(UnreadableItem):
        TimeParser(UTC).read(whatsapp._time(whatsapp._header(text).match(text)))
