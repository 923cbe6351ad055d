"""The people whom sleep finds without a model."""

import pytest

from memlane_consolidate.space.writer import MemoryWriter
from memlane_consolidate.upkeep.people import find_people
from memlane_core.base.hashing import turn_key
from memlane_schemas.profile import Facet, Profile, ProfileEntry
from tests.support.sleeping import DATABASE, memories, sleep_here
from tests.support.story import year
from tests.support.turns import ids, turns

ANKE = "Anke (partner, as of March 2026)"
RAVI = "Ravi (best friend, as of March 2026)"


async def say(owner, thread, *said, at="2026-03-01T10:00:00Z", **where):
    await owner.record(thread, [turn | {"at": at} for turn in turns(*said)], **where)


async def talk(owner, **where):
    await say(owner, "home", "my gf anke is vegetarian", **where)
    await say(owner, "school", "My best friend Ravi lives in Leeds.", **where)


async def known(owner):
    return sorted(memory.text for memory in await memories(owner, "person", "project", "summary"))


async def test_people_are_found_with_their_relation_and_nothing_else_is(stack, owner):
    await talk(owner)
    await say(owner, "work", *DATABASE[::2], *(f"Why does POST return {n}?" for n in range(4)))
    fact = await owner.remember("Anke is allergic to wasps.")

    await sleep_here(stack, owner)

    assert await known(owner) == [ANKE, RAVI]
    anke, linked = (await owner.neighbours("Anke")).memories
    assert ([s.quote for s in anke.sources], linked.id) == (["my gf anke is vegetarian"], fact.id)


def told(*statements):
    entries = [
        ProfileEntry(
            text=text,
            at=year(2020 + number),
            thread="t",
            id=str(number),
            type="turn",
            topic=topic.rstrip("*"),
            change=topic.endswith("*"),
        )
        for number, (topic, text) in enumerate(statements)
    ]
    whole = " ".join(entry.text for entry in entries)
    profile = Profile.model_construct(text=whole, facets=[Facet(name="all", entries=entries)])
    projects = {turn_key("t", entry.id): None for entry in entries}
    return {found.name: found.relation for found in find_people(profile, projects).values()}


def test_a_topic_tells_the_relation_where_no_word_does_until_news_puts_it_in_doubt():
    snores = ("partner.details", "Henrik snores, and he does all our cooking.")
    teaches = ("partner.details", "Henrik is a teacher, and he hates marking.")

    assert told(snores, teaches) == {"Henrik": "partner"}
    assert told(snores) == {}
    assert told(snores, teaches, ("partner.status*", "I gave the ring back.")) == {}


async def test_people_do_not_take_the_place_of_turns(stack, owner):
    await talk(owner)
    before = await owner.recall("Who is Anke?", limit=2)

    await sleep_here(stack, owner)

    assert ids(await owner.recall("Who is Anke?", limit=2)) == ids(before)


async def test_nobody_comes_from_role_play(stack, owner):
    opening = "Let's role-play. You are an innkeeper and I am a knight."
    await say(owner, "play", opening, "My wife Seraphine was taken by the dragon.")

    await sleep_here(stack, owner)

    assert await known(owner) == []


async def test_a_person_comes_and_goes_with_the_mark_on_their_thread(stack, owner):
    await talk(owner)
    for fiction, expected in ((False, [ANKE, RAVI]), (True, [RAVI]), (False, [ANKE, RAVI])):
        await owner.mark_thread("home", fiction=fiction)
        await sleep_here(stack, owner)
        assert await known(owner) == expected


async def test_a_relation_follows_what_was_said_last_until_the_name_is_unwelcome(stack, owner):
    await talk(owner)
    await sleep_here(stack, owner)
    await say(owner, "later", "I broke up with Anke last week.", at="2026-06-01T10:00:00Z")
    await sleep_here(stack, owner)
    assert await known(owner) == ["Anke (ex, as of June 2026)", RAVI]

    await say(owner, "wish", "Please never mention Anke again.", at="2026-07-01T10:00:00Z")
    await sleep_here(stack, owner)

    assert await known(owner) == [RAVI]


async def test_an_edit_withdraws_the_person_and_the_owners_retraction_lasts(stack, owner):
    await talk(owner)
    await sleep_here(stack, owner)
    await say(owner, "home", "Never mind.")
    await owner.retract((await owner.neighbours("Ravi")).memories[0].id)
    await say(owner, "more", "My best friend Ravi is a nurse.", at="2026-05-01T10:00:00Z")

    await sleep_here(stack, owner)

    assert await known(owner) == []


async def test_the_junk_of_an_earlier_release_is_withdrawn_unless_the_owner_kept_it(stack, owner):
    await say(owner, "home", "my gf anke is vegetarian", "POST it.", "Name it.")
    sleep = owner.using(role="agent", author="sleep")

    async def wrote(text, kind, turns="123"):
        sources = [{"thread": "home", "id": number} for number in turns]
        return (await sleep.remember(text, kind=kind, tags=["extractive"], sources=sources)).id

    post = await wrote("POST", "project")
    await wrote("On ich, ist, der:", "summary")
    await wrote("Anke", "project")
    await wrote("Found by a model", "project", turns="1")
    await owner.pin(await wrote("Pinned", "project"))
    await owner.correct(await wrote("Name", "person"), text="Edited")
    kept = [ANKE, "Edited", "Found by a model", "Pinned"]

    assert (await sleep_here(stack, owner)).retracted == 3
    assert await known(owner) == kept
    await owner.restore(post)
    await sleep_here(stack, owner)
    assert await known(owner) == sorted([*kept, "POST"])


async def test_a_person_stays_in_the_project_where_they_were_named(stack, owner):
    await talk(owner, project="one")

    await sleep_here(stack, owner)

    assert {memory.project for memory in await memories(owner)} == {"one"}


async def test_a_preview_changes_nothing_and_a_second_sleep_repeats_nothing(stack, owner):
    await talk(owner)
    events = "SELECT count(*) FROM events"
    before = (await owner.sql(events)).rows

    preview = await sleep_here(stack, owner, dry_run=True)
    assert (await owner.sql(events)).rows == before
    first, second = await sleep_here(stack, owner), await sleep_here(stack, owner)

    assert (preview.entities, first.entities, first.turns) == (2, 2, 2)
    assert (second.turns, second.deeds) == (0, ())


async def test_a_run_cut_short_resumes_without_repeats(stack, owner, monkeypatch):
    await talk(owner)

    async def die(*_):
        raise InterruptedError

    with monkeypatch.context() as patched, pytest.raises(InterruptedError):
        patched.setattr(MemoryWriter, "record", die)
        await sleep_here(stack, owner)

    slept = await sleep_here(stack, owner)

    assert (slept.turns, slept.entities, await known(owner)) == (2, 0, [ANKE, RAVI])


async def test_under_review_a_sleep_only_proposes_and_only_once(stack, owner):
    await owner.configure(policy="review")
    await talk(owner)

    await sleep_here(stack, owner)
    await sleep_here(stack, owner)

    proposals = (await owner.list_proposals()).proposals
    assert (await known(owner), len(proposals)) == ([], 2)
    await owner.approve(proposals[0].group)
    assert await known(owner) == [ANKE, RAVI]


async def test_sleep_on_the_command_line(stack, owner):
    await talk(owner)

    assert ANKE in stack.run("sleep", "--space", owner.space).stdout
    assert "people and projects 2" in stack.run("sleeps", "--space", owner.space).stdout
