"""Timelines, corrections and undoing them, with no server."""

import pytest

from memlane import Conflict
from tests.support.story import year


def test_a_backdated_entry_slots_in_and_does_not_displace_the_present(story):
    story.agent("remember", text="Works at C", key="job", valid_from=year(2025))
    story.agent("remember", text="Works at A", key="job", valid_from=year(2019))
    before_b = story.now
    story.agent("remember", text="Works at B", key="job", valid_from=year(2022))

    assert story.holding() == ["Works at C"]
    assert story.holding(year(2023)) == ["Works at B"]
    assert story.holding(year(2023), known_at=before_b) == ["Works at A"]
    assert story.holding(year(2018)) == []


def test_only_the_same_key_in_the_same_scope_is_displaced(story):
    story.agent("remember", text="Teaches yoga", key="side-job")
    story.agent("remember", text="Uses Go", key="language", project="api")
    story.agent("remember", text="Uses Swift", key="language", project="app")
    story.agent("remember", text="Works at B", key="job")

    assert len(story.holding()) == 4


def test_a_correction_takes_the_place_and_fields_of_what_it_corrects(story):
    wrong = story.agent(
        "remember", text="Born in Olso", key="born", valid_from=year(1990), tags=["bio"]
    )
    right = story.agent("remember", text="Born in Oslo", supersedes=wrong.id)

    assert story.holding(year(2000)) == ["Born in Oslo"]
    assert story.state.memories.entries[right.id].memory.tags == ("bio",)
    with pytest.raises(Conflict, match=f"its newer version, {right.id}"):
        story.agent("remember", text="Born in Bergen", supersedes=wrong.id)


def test_a_dated_replacement_leaves_the_earlier_time_as_it_was(story):
    old = story.agent("remember", text="Lives in Oslo", valid_from=year(2020))
    story.agent("remember", text="Lives in Bergen", supersedes=old.id, valid_from=year(2024))

    assert [story.holding(year(2022)), story.holding()] == [["Lives in Oslo"], ["Lives in Bergen"]]


def test_corrections_and_retractions_can_be_undone(story):
    first = story.agent("remember", text="Loves sushi").id
    second = story.agent("remember", text="Hates sushi", supersedes=first).id
    story.agent("remember", text="Dislikes sushi", supersedes=second)

    story.agent("restore", id=first)
    assert story.holding() == ["Loves sushi"]
    story.agent("retract", id=first)
    assert story.holding() == []
    story.agent("restore", id=first)
    assert story.holding() == ["Loves sushi"]


def test_archiving_the_latest_value_does_not_bring_back_an_older_one(story):
    story.agent("remember", text="Drives a Saab", key="car")
    latest = story.agent("remember", text="Drives a Volvo", key="car").id

    story.owner("archive", ids=[latest])
    assert story.holding() == []
    assert story.agent("remember", text="Drives a Volvo", key="car").id == latest
    assert story.holding() == ["Drives a Volvo"]


def test_the_present_of_a_timeline_does_not_depend_on_the_order_of_arrival(story):
    for town, start in (("Oslo", 2018), ("Oslo", 2025), ("Paris", 2021)):
        story.agent("remember", text=town, key="home", valid_from=year(start))

    assert story.holding() == ["Oslo"]


def test_restoring_leaves_neither_a_contradiction_nor_a_twin(story):
    old = story.agent("remember", text="Port 80").id
    new = story.agent("remember", text="Port 81", supersedes=old).id
    story.agent("restore", id=old)
    story.agent("restore", id=new)
    assert story.holding() == ["Port 81"]

    story.agent("retract", id=new)
    again = story.agent("remember", text="Port 81").id
    with pytest.raises(Conflict, match=f"remembered again, as {again}"):
        story.agent("restore", id=new)


def test_undoing_a_retraction_leaves_a_correction_in_force(story):
    old = story.agent("remember", text="v1").id
    story.agent("remember", text="v2", supersedes=old)

    story.agent("retract", id=old)
    story.agent("restore", id=old)

    assert story.holding() == ["v2"]


def test_a_backdated_entry_does_not_displace_what_was_said_again_since(story):
    oslo = story.agent("remember", text="Oslo", key="home", valid_from=year(2018)).id
    story.owner("pin", id=oslo)
    assert story.agent("remember", text="Oslo", key="home").id == oslo
    first_repeat = story.now
    story.now = year(2030)
    story.agent("remember", text="Oslo.", key="home", rationale="Still there")

    for town, start in (("Paris", 2021), ("Rome", 2028), ("Lima", 2023)):
        story.agent("remember", text=town, key="home", valid_from=year(start))

    held = [
        story.holding(at) for at in (year(2019), year(2022), year(2024), first_repeat, year(2029))
    ]
    assert held == [["Oslo."], ["Paris"], ["Lima"], ["Oslo."], ["Rome"]]
    assert story.holding() == ["Oslo."]
    assert story.state.memories.timeline(None, "home")[-1].pinned


def test_a_repeat_does_not_outweigh_a_later_value_or_a_correction(story):
    oslo = story.agent("remember", text="Oslo", key="home", valid_from=year(2018)).id
    story.agent("remember", text="Oslo", key="home")

    story.agent("remember", text="Paris", supersedes=oslo, valid_from=year(2021))
    assert story.holding() == ["Paris"]
    story.agent("remember", text="Paris", key="home")
    story.agent("remember", text="Rome", key="home")
    story.agent("remember", text="Lima", key="home", valid_from=year(2024))
    assert story.holding() == ["Rome"]


@pytest.mark.parametrize(
    ("one", "other"), [("MyApp", "myapp"), ("caf\u00e9", "CAFE\u0301"), ("a b", " a\u00a0b ")]
)
def test_spellings_of_a_project_are_one_scope(story, one, other):
    story.agent("remember", text="Uses Go", key="language", project=one)
    story.agent("remember", text="Uses Zig", key="language", project=other)
    tabs = story.agent("remember", text="Tabs", project=one).id
    assert story.agent("remember", text="Tabs", project=other).id == tabs
    spaces = story.agent("remember", text="Spaces", project=other, supersedes=tabs).id

    assert story.holding() == ["Uses Zig", "Spaces"]
    assert story.state.memories.entries[spaces].memory.project == other


def test_a_memory_with_an_unknown_start_is_restored_if_it_would_hold_before_its_rival(story):
    first = story.agent("remember", text="Oslo", key="home").id
    story.agent("remember", text="Rome", supersedes=first, valid_from=year(2020))
    story.agent("retract", id=first)
    story.agent("correct", id=first, text="Bergen", valid_to=year(2020))
    latest = story.agent("correct", id=first, text="Tromso").id
    assert story.holding(year(2010)) == ["Tromso"]

    story.agent("retract", id=latest)
    story.agent("restore", id=latest)

    assert story.holding(year(2010)) == ["Tromso"]
