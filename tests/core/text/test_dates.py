from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane_core.text.dates import mentions

WEDNESDAY = date(2024, 5, 15)


def days(text):
    found = mentions(text.lower(), WEDNESDAY)
    return [f"{period.first} {period.last}" for mention in found for period in mention.periods]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("what did I do yesterday?", "2024-05-14", "2024-05-14"),
        ("last week", "2024-05-06", "2024-05-12"),
        ("last weekend", "2024-05-11", "2024-05-12"),
        ("this month", "2024-05-01", "2024-05-31"),
        ("last year", "2023-01-01", "2023-12-31"),
        ("last Friday", "2024-05-10", "2024-05-10"),
        ("last Wednesday", "2024-05-08", "2024-05-08"),
        ("next Monday", "2024-05-20", "2024-05-20"),
        ("three days ago", "2024-05-12", "2024-05-12"),
        ("2 months ago", "2024-03-01", "2024-03-31"),
        ("in the past two weeks", "2024-05-01", "2024-05-15"),
        ("in March", "2024-03-01", "2024-03-31"),
        ("in October", "2023-10-01", "2023-10-31"),
        ("last May", "2023-05-01", "2023-05-31"),
        ("last summer", "2023-06-01", "2023-08-31"),
        ("in 2021", "2021-01-01", "2021-12-31"),
        ("on 8 May, 2023", "2023-05-08", "2023-05-08"),
        ("Sept. 3rd 2022", "2022-09-03", "2022-09-03"),
        ("on 29.12.2023?", "2023-12-29", "2023-12-29"),
        ("on 04.01.2024.", "2024-01-04", "2024-01-04"),
        ("12/29/23", "2023-12-29", "2023-12-29"),
        ("2023-12-29T10:00", "2023-12-29", "2023-12-29"),
        ("the last week of August 2023", "2023-08-25", "2023-08-31"),
        ("early June 2022", "2022-06-01", "2022-06-11"),
        ("the week before 16 November 2023", "2023-11-09", "2023-11-16"),
    ],
)
def test_a_phrase_is_read_against_today(text, first, last):
    assert days(text) == [f"{first} {last}"]


def test_a_date_that_countries_read_differently_has_both_readings():
    assert days("3/4/2024") == ["2024-04-03 2024-04-03", "2024-03-04 2024-03-04"]


@pytest.mark.parametrize(
    "text", ["May I ask April?", "host 10.1.2.30", "31.02.2023", "port 2023", "the last one"]
)
def test_other_text_names_no_day(text):
    assert days(text) == []


WORDS = "in on last next the 0 29 999 2000 feb may winter week years ago before end of 1.1.00 a few"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=8), st.dates(date(1870, 1, 1)))
def test_any_text_on_any_day_gives_periods_that_run_forwards(words, today):
    for mention in mentions(" ".join(words), today):
        assert all(period.first <= period.last for period in mention.periods)
