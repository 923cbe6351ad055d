"""Sleep without a model."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane_consolidate.run.writer import MemoryWriter
from memlane_consolidate.words import sentences
from tests.support.sleeping import DATABASE, GARDEN, facts, memories, sleep_here
from tests.support.turns import ids, texts, turns


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


async def talk(owner, **where):
    await owner.record("garden", turns(*GARDEN), **where)
    await owner.record("work", turns(*DATABASE), **where)


async def test_topics_are_summed_up_in_words_that_their_turns_hold(stack, owner):
    await talk(owner)
    await owner.record("chat", turns(*(f"Wow, thanks, great pic! Bye{'!' * n}" for n in range(4))))
    await owner.record("rules", turns(*["Always water the tomato garden."] * 4, role="system"))

    slept = await sleep_here(stack, owner)

    summaries = await memories(owner, "summary")
    cited = sorted(sorted({source.thread for source in memory.sources}) for memory in summaries)
    assert (slept.turns, slept.summaries, cited) == (12, 2, [["garden"], ["work"]])
    for memory in summaries:
        said = GARDEN if memory.sources[0].thread == "garden" else DATABASE
        quoted = [source for source in memory.sources if source.quote]
        assert len(quoted) >= 2
        assert all(s.quote in said[int(s.id) - 1] and s.quote in memory.text for s in quoted)
    assert "tomato" in texts(await owner.recall("plants", topic="tomato"))[0]


async def test_summaries_and_names_do_not_take_the_place_of_turns(stack, owner):
    await talk(owner)
    before = await owner.recall("Who works on the Postgres database?", limit=4)

    await sleep_here(stack, owner)

    assert ids(await owner.recall("Who works on the Postgres database?", limit=4)) == ids(before)


async def test_recurring_names_become_linked_entities(stack, owner):
    await talk(owner)
    fact = await owner.remember("Ingrid is allergic to wasps.")

    await sleep_here(stack, owner)

    entities = {(m.text, m.kind) for m in await memories(owner, "person", "project")}
    near = (await owner.neighbours("Ingrid")).memories
    assert entities == {("Ingrid", "person"), ("Postgres", "project")}
    assert {fact.id, "Postgres"} <= {m.id for m in near} | {m.text for m in near}


async def test_a_name_recurs_across_sleeps(stack, owner):
    await owner.record("a", turns("I met Bjorn at lunch.", "Then I went climbing with Bjorn."))
    assert (await sleep_here(stack, owner)).entities == 0
    await owner.record("b", turns("I owe Bjorn a rope."))

    slept = await sleep_here(stack, owner)

    assert (slept.turns, [m.text for m in await memories(owner, "person", "project")]) == (
        1,
        ["Bjorn"],
    )


async def test_projects_are_kept_apart(stack, owner):
    await owner.record("a", turns(*DATABASE), project="one")
    await owner.record("b", turns(*DATABASE), project="two")
    await owner.remember("The team deploys on Fridays.", project="one")
    await owner.remember("On Fridays, the team deploys.", project="two")

    slept = await sleep_here(stack, owner)

    scopes = {(m.project, source.thread) for m in await memories(owner) for source in m.sources}
    assert (scopes, slept.merged) == ({("one", "a"), ("two", "b")}, 0)


async def test_a_preview_changes_nothing_and_a_second_sleep_repeats_nothing(stack, owner):
    await talk(owner)
    events = "SELECT count(*) FROM events"
    before = (await owner.sql(events)).rows

    preview = await sleep_here(stack, owner, dry_run=True)
    assert (await owner.sql(events)).rows == before
    first, second = await sleep_here(stack, owner), await sleep_here(stack, owner)

    assert (preview.summaries, preview.entities) == (first.summaries, first.entities) == (2, 2)
    assert preview.links == first.links > 0
    assert (second.turns, second.deeds) == (0, ())
    reported = await owner.sql("SELECT turns FROM sleeps ORDER BY position")
    assert [row["turns"] for row in reported.rows] == [8, 0]


async def test_a_run_cut_short_resumes_without_repeats(stack, owner, monkeypatch):
    await talk(owner)

    async def die(*_):
        raise InterruptedError

    with monkeypatch.context() as patched, pytest.raises(InterruptedError):
        patched.setattr(MemoryWriter, "record", die)
        await sleep_here(stack, owner)
    await owner.record("more", turns("The tomato plants in the garden are flowering."))

    slept = await sleep_here(stack, owner)

    assert (slept.turns, slept.summaries, slept.entities) == (9, 0, 0)
    assert len(await memories(owner)) == 4


async def test_under_review_a_sleep_only_proposes(stack, owner):
    await owner.configure(policy="review")
    await talk(owner)

    slept = await sleep_here(stack, owner)

    proposals = (await owner.list_proposals()).proposals
    assert (await memories(owner), slept.proposed) == ([], len(proposals))
    await owner.approve(proposals[0].group)
    assert len(await memories(owner)) == 4


async def test_an_edit_withdraws_the_summary_that_quoted_it(stack, owner):
    await owner.record("garden", turns(*GARDEN))
    await sleep_here(stack, owner)
    [summary] = await memories(owner, "summary")
    quoted = next(source for source in summary.sources if source.quote)
    await owner.record("garden", [{"id": quoted.id, "role": "user", "text": "Never mind."}])

    await sleep_here(stack, owner)

    assert await memories(owner, "summary") == []


async def test_a_merge_can_be_undone_for_good(stack, owner):
    notes = [{"text": "Ada works from home on Fridays" + end} for end in (".", "")]
    _, twin = (await owner.import_notes(notes=notes)).notes
    await owner.remember("Ada works from home on Mondays.")

    assert (await sleep_here(stack, owner)).merged == 1
    assert len(await facts(owner)) == 2
    await owner.restore(twin.id)

    assert (await sleep_here(stack, owner)).merged == 0
    assert len(await facts(owner)) == 3


@given(st.text(alphabet="ab .!?\n。`Dr"))
def test_a_sentence_is_always_a_stretch_of_its_text(text):
    assert all(sentence and sentence in text for sentence in sentences(text))


async def test_memories_fade_by_kind_weight_and_use(stack, owner):
    agent = owner.using(role="agent")

    async def observe(text, **fields):
        return (await agent.remember(text, kind="observation", **fields)).id

    plain = await observe("It rained at the station.")
    await observe("The bridge is cracked.", importance=1)
    await observe("The dog was found.", emotion=1)
    await owner.pin(await observe("The lift is slow."))
    await owner.report_use([await observe("The bakery opens early.")])
    await agent.remember("Ada is tall.")
    await owner.remember("Ada wrote this.", kind="observation")
    await owner.remember("Use tabs.", kind="decision", rationale="Habit.")
    await owner.remember("Test backups.", kind="lesson")
    await owner.remember("Restart it.", kind="runbook", steps=["Off", "On"])

    assert (await sleep_here(stack, owner, now=in_days(90))).archived == 0
    slept = await sleep_here(stack, owner, now=in_days(120))
    assert [deed.id for deed in slept.deeds] == [plain]
    assert plain not in ids(await owner.recall("rain at the station"))
    await owner.restore(plain)
    assert plain in ids(await owner.recall("rain at the station"))

    await sleep_here(stack, owner, now=in_days(20_000))
    kept = ["Ada wrote this.", "Restart it.", "Test backups.", "The lift is slow.", "Use tabs."]
    assert sorted(memory.text for memory in await memories(owner)) == kept


async def test_the_past_of_a_timeline_is_not_archived(stack, owner):
    await owner.remember("Ada lives in Oslo.", key="ada.home", valid_from="2020-01-01T00:00Z")
    await owner.remember("Ada lives in Rome.", key="ada.home", valid_from="2024-01-01T00:00Z")

    await sleep_here(stack, owner, now=in_days(20_000))

    assert await facts(owner, valid_at="2022-01-01T00:00Z") == ["Ada lives in Oslo."]


async def test_surplus_turns_go_cold_and_are_still_found_by_keyword(stack, owner):
    await owner.record("garden", turns(*GARDEN))
    await owner.record("chat", turns("Okey-dokey.", "Cheers!", "Righto."))
    await owner.configure(hot_turns=4)

    slept = await sleep_here(stack, owner)

    hot = await owner.sql("SELECT DISTINCT thread FROM hot_turns")
    assert (slept.cooled, (await owner.status()).hot_turns) == (3, 4)
    assert hot.rows == ({"thread": "garden"},)
    assert texts(await owner.recall("righto"))[0] == "Righto."
    assert (await sleep_here(stack, owner)).cooled == 0


async def test_a_sleep_does_not_create_a_space(stack, owner):
    await sleep_here(stack, owner)

    assert (await owner.status()).spaces == 0


async def test_sleep_on_the_command_line(stack, owner):
    await talk(owner)

    printed = stack.run("sleep", "--space", owner.space).stdout

    assert "Topic summaries: 2" in printed
    assert "topic summaries 2" in stack.run("sleeps", "--space", owner.space).stdout


def test_idle_workers_load_no_heavy_library():
    code = """import sys, memlane_scheduler.main, memlane_consolidate.main
print(*{"numpy", "pyarrow", "scipy", "litellm", "lancedb", "duckdb"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
