"""Correcting, ending, retracting and restoring memories, with no server."""

from datetime import UTC, datetime

import pytest

from memlane import Conflict
from memlane_core.base.times import micros
from memlane_core.domain.decay import strength
from memlane_core.domain.state.stamp import SLEEP, Stamp
from memlane_schemas.memories import MemoriesArchived
from tests.support.story import year

either_way = pytest.mark.parametrize("key", [None, "job"])


def month(number):
    return datetime(2025, number, 1, tzinfo=UTC)


def chain(story, key, *values):
    """With a key they only share it. Without, each supersedes the last."""
    ids = []
    for text, start in values:
        follows = {"key": key} if key or not ids else {"supersedes": ids[-1]}
        ids.append(story.agent("remember", text=text, valid_from=start, **follows).id)
    return ids


def held(story, *times):
    return [" and ".join(story.holding(at)) for at in times]


def career(story, key):
    return chain(story, key, ("Alpha", year(2015)), ("Beta", year(2019)), ("Gamma", year(2024)))


@either_way
def test_retracting_a_correction_brings_back_what_it_corrected(story, key):
    okafor = story.agent("remember", text="Okafor", key=key).id
    smith = story.agent("remember", text="Smith", supersedes=okafor).id
    corrected = story.now

    story.owner("retract", id=smith)

    assert story.holding() == ["Okafor"]
    assert story.holding(known_at=corrected) == ["Smith"]


@either_way
def test_restoring_a_past_period_is_refused_and_takes_nothing_away(story, key):
    alpha, beta, gamma = career(story, key)

    with pytest.raises(Conflict, match=f"retract {beta}"):
        story.owner("restore", id=alpha)
    story.owner("retract", id=beta)
    assert held(story, year(2020), story.now) == ["Alpha", "Gamma"]
    story.owner("retract", id=gamma)
    for name in (gamma, beta):
        story.owner("restore", id=name)
    assert held(story, year(2016), year(2020), story.now) == ["Alpha", "Beta", "Gamma"]


@either_way
@pytest.mark.parametrize(("operation", "field"), [("remember", "supersedes"), ("correct", "id")])
def test_a_past_period_can_be_corrected(story, key, operation, field):
    _, beta, _ = career(story, key)

    story.owner(operation, text="Bêta", **{field: beta})

    assert held(story, year(2016), year(2020), story.now) == ["Alpha", "Bêta", "Gamma"]


@either_way
@pytest.mark.parametrize(("operation", "field"), [("remember", "supersedes"), ("correct", "id")])
@pytest.mark.parametrize(("wrong", "right", "april"), [(6, 3, "Nova"), (3, 6, "Orbit")])
def test_fixing_a_date_moves_the_boundary(story, key, operation, field, wrong, right, april):
    _, nova = chain(story, key, ("Orbit", year(2020)), ("Nova", month(wrong)))

    story.owner(operation, text="Nova", valid_from=month(right), **{field: nova})

    assert held(story, month(2), month(4), month(7)) == ["Orbit", april, "Nova"]


@either_way
def test_an_undated_memory_held_before_the_date_from_which_it_is_superseded(story, key):
    acme = story.agent("remember", text="Acme", key=key).id
    story.agent("remember", text="Initech", supersedes=acme, valid_from=year(2024))
    assert held(story, year(2020), year(2025), story.now) == ["Acme", "Initech", "Initech"]

    story.agent("correct", id=acme, text="Acme Ltd")
    assert held(story, year(2020), story.now) == ["Acme Ltd", "Initech"]


def test_dating_the_present_value_keeps_it_the_present_one(story):
    *_, rome = chain(story, "home", ("Oslo", None), ("Rome", None))

    story.owner("correct", id=rome, valid_from=year(2020))

    assert held(story, year(2018), story.now) == ["Oslo", "Rome"]


@pytest.mark.parametrize("start", [None, year(2018)])
def test_a_memory_can_end_without_a_successor_and_go_on_again(story, start):
    old = story.agent("remember", text="Gym", kind="decision", rationale="Near", valid_from=start)

    ended = story.owner("correct", id=old.id, valid_to=year(2024)).id

    assert held(story, year(2020), story.now) == ["Gym", ""]
    assert story.state.memories.entries[ended].memory.rationale == "Near"
    assert story.owner("correct", id=ended, valid_to=year(2024)).id == ended
    story.owner("correct", id=ended, clear=["valid_to"])
    assert story.holding() == ["Gym"]


@either_way
def test_an_end_past_the_next_value_s_start_is_refused(story, key):
    alpha, beta, _ = career(story, key)

    with pytest.raises(Conflict, match=f"{beta} takes over"):
        story.owner("correct", id=alpha, valid_to=year(2021))


def test_a_correction_inherits_sources_and_pin_and_a_successor_only_the_pin(story):
    old = story.agent("remember", text="Olso", sources=[{"thread": "t", "id": "1"}]).id
    story.owner("pin", id=old)

    fixed = story.agent("remember", text="Oslo", supersedes=old).id
    moved = story.agent("remember", text="Rome", supersedes=fixed, valid_from=year(2030)).id

    old, fixed, moved = (story.state.memories.entries[name] for name in (old, fixed, moved))
    assert (fixed.memory.sources, fixed.pinned) == (old.memory.sources, True)
    assert (moved.memory.sources, moved.pinned) == ((), True)


def test_a_timeline_without_a_key_takes_the_key_that_its_latest_value_gains(story):
    career(story, None)

    story.agent("remember", text="Gamma", key="job")
    story.agent("remember", text="Delta", key="job")

    assert held(story, year(2020), year(2025), story.now) == ["Beta", "Gamma", "Delta"]


def test_restoring_what_another_correction_has_displaced_is_refused(story):
    okafor = story.agent("remember", text="Okafor").id
    smith = story.agent("remember", text="Smith", supersedes=okafor).id
    story.owner("retract", id=smith)
    jones = story.agent("remember", text="Jones", supersedes=okafor).id

    with pytest.raises(Conflict, match=f"{jones} holds in the place"):
        story.owner("restore", id=smith)


def test_what_the_owner_wrote_or_imported_never_fades(story):
    story.agent("remember", text="An agent's", kind="observation")
    story.agent("remember", text="Confirmed", kind="observation")
    story.owner("remember", text="Confirmed")
    story.owner("remember", text="Added to", kind="observation")
    story.agent("remember", text="Added to", tags=["more"])
    story.owner("import_notes", notes=[{"text": "A note", "kind": "observation"}])
    story.owner("configure", policy="review")
    story.owner("approve", id=story.agent("remember", text="Approved").id)
    story.owner("approve", id=story.agent("remember", text="Draft").id, text="Edited")

    entries = story.replayed().memories.in_order
    fading = [e.memory.text for e in entries if strength(e, micros(year(2100))) < 1]
    assert fading == ["An agent's", "Approved"]


def test_an_archived_note_comes_back(story):
    notes = [{"text": "A note", "key": "note.md"}]
    story.owner("import_notes", notes=notes)
    ids = tuple(story.state.memories.entries)

    story.state.apply(MemoriesArchived(ids=ids), Stamp(2, story.now, SLEEP, "owner"))
    assert story.holding() == ["A note"]
    story.owner("archive", ids=ids)
    assert story.holding() == []
    story.owner("import_notes", notes=notes)
    assert story.holding() == ["A note"]
