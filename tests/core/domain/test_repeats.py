"""What is said again is one memory, with no server."""

import pytest

from memlane_consolidate.upkeep.duplicates import find_duplicates
from memlane_core.base.times import micros
from tests.support.lookalikes import DIFFERENT
from tests.support.story import year


def test_the_same_text_or_request_is_one_memory(story):
    first = story.agent("remember", text="Likes tea.", request_id="r")

    assert story.agent("remember", text="Likes  tea").id == first.id
    assert story.agent("remember", text="Anything else", request_id="r") == first
    assert len(story.log) == 1
    assert story.agent("remember", text="Likes tea.", project="p").id != first.id


def test_returning_to_an_earlier_value_is_not_a_duplicate(story):
    for town in ("Oslo", "Bergen", "Oslo"):
        story.agent("remember", text=f"Lives in {town}", key="home")

    assert story.holding() == ["Lives in Oslo"]


def test_known_text_that_gains_a_key_takes_its_place_on_the_timeline(story):
    story.agent("remember", text="Lives in Oslo", key="home")
    story.agent("remember", text="Lives in Bergen")
    story.agent("remember", text="Lives in Bergen", key="home")

    assert story.holding() == ["Lives in Bergen"]


def test_a_merge_is_reversible_and_the_merged_words_stay_a_duplicate(story):
    going = story.agent("remember", text="Ada likes tea").id
    staying = story.agent("remember", text="Ada enjoys tea").id

    story.agent("merge", id=going, into=staying)
    assert story.agent("remember", text="Ada likes tea").id == staying
    story.agent("restore", id=going)
    assert story.holding() == ["Ada likes tea", "Ada enjoys tea"]


def test_the_same_correction_twice_is_one_correction(story):
    old = story.agent("remember", text="Port 80").id

    ids = {story.agent("remember", text="Port 443", supersedes=old).id for _ in range(2)}

    assert len(ids) == 1
    assert len(story.log) == 2


@pytest.mark.parametrize("key", [None, "leave"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((2020, 2022), (2021, None)),
        ((2030, None), (None, None)),
        ((None, None), (2015, None)),
        ((None, 2028), (None, 2030)),
    ],
)
def test_known_words_for_a_longer_period_hold_once_over_all_of_it(story, key, first, second):
    for start, end in (first, second):
        period = {"valid_from": start and year(start), "valid_to": end and year(end)}
        story.agent("remember", text="On leave", key=key, kind="observation", **period)

    start, end = year(second[0]) if second[0] else story.now, year((second[1] or 2100) - 1)
    assert [story.holding(start), story.holding(end)] == [["On leave"]] * 2


def test_an_end_for_known_words_ends_them_and_keeps_their_reasons(story):
    story.agent("remember", text="No deploys", kind="decision", rationale="Audit")
    ending = story.agent("remember", text="No deploys", valid_to=year(2027)).id

    assert story.agent("remember", text="No deploys").id == ending
    assert [story.holding(), story.holding(year(2028))] == [["No deploys"], []]
    assert story.state.memories.entries[ending].memory.rationale == "Audit"


def test_known_words_gain_the_details_that_they_lacked(story):
    story.agent("remember", text="Noor", tags=["family"])
    gained = story.agent("remember", text="Noor", kind="person", aliases=["Nunu"]).id

    assert story.agent("remember", text="Noor", tags=["family"]).id == gained
    memory = story.state.memories.entries[gained].memory
    assert (memory.kind, memory.aliases, memory.tags) == ("person", ("Nunu",), ("family",))
    assert story.holding() == ["Noor"]


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_look_alikes_are_kept_apart_by_remember_import_review_and_sleep(story, one, other):
    for text in (one, other):
        story.agent("remember", text=text)
        story.owner("import_notes", notes=[{"text": text, "project": "notes"}])

    assert story.holding() == [one, one, other, other]
    assert not list(find_duplicates(story.state, micros(story.now)))
    story.owner("configure", policy="review")
    assert len({story.agent("remember", text=text, project="p").id for text in (one, other)}) == 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"kind": "runbook", "steps": ["Stop", "Copy"]}, {"kind": "runbook", "steps": ["Copy"]}),
        ({"kind": "incident", "cause": "Heat"}, {"kind": "incident", "cause": "Damp"}),
        ({"rationale": "It is cheap"}, {"rationale": "It is fast"}),
        ({"kind": "person"}, {"kind": "project"}),
    ],
)
def test_the_same_words_with_other_details_are_two_memories(story, one, other):
    for fields in (one, other):
        story.agent("remember", text="Atlas", **fields)

    assert story.holding() == ["Atlas", "Atlas"]
    assert not list(find_duplicates(story.state, micros(story.now)))


def test_a_repeat_does_not_move_a_value_behind_another(story):
    story.agent("remember", text="Bergen", valid_from=year(2015))
    story.agent("remember", text="Rome", key="home", valid_from=year(2020))

    bergen = story.agent("remember", text="Bergen", key="home").id

    assert story.state.memories.holds(story.state.memories.entries[bergen], micros(story.now))
    assert "Rome" not in story.holding()


def test_a_known_memory_that_is_then_given_as_a_successor_holds_once(story):
    old = story.agent("remember", text="Oslo", valid_from=year(2015)).id
    story.agent("remember", text="Bergen")

    story.agent("remember", text="Bergen", supersedes=old, valid_from=year(2024))

    assert [story.holding(year(2020)), story.holding()] == [["Oslo"], ["Bergen"]]
