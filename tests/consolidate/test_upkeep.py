"""Merging, fading and cooling."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

from tests.support.sleeping import GARDEN, facts, memories, sleep_here
from tests.support.turns import ids, texts, turns


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


async def test_a_merge_can_be_undone_for_good(stack, owner):
    notes = [{"text": "Ada works from home on Fridays" + end} for end in (".", "")]
    _, twin = (await owner.import_notes(notes=notes)).notes
    await owner.remember("Ada works from home on Mondays.")

    assert (await sleep_here(stack, owner)).merged == 1
    assert len(await facts(owner)) == 2
    await owner.restore(twin.id)

    assert (await sleep_here(stack, owner)).merged == 0
    assert len(await facts(owner)) == 3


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


async def test_a_turn_with_a_statement_goes_cold_last(stack, owner):
    await owner.record("me", turns("allergic to peanuts btw"))
    await owner.record("work", turns("Explain why a database migration can fail.", "Thanks!"))
    await owner.remember("A migration failed.", sources=[{"thread": "work", "id": "1"}])
    await owner.configure(hot_turns=1)

    await sleep_here(stack, owner)

    assert (await owner.sql("SELECT thread FROM hot_turns")).rows == ({"thread": "me"},)


async def test_a_sleep_does_not_create_a_space(stack, owner):
    await sleep_here(stack, owner)

    assert (await owner.status()).spaces == 0


def test_idle_workers_load_no_heavy_library():
    code = """import sys, memlane_scheduler.main, memlane_consolidate.main
print(*{"numpy", "pyarrow", "scipy", "litellm", "lancedb", "duckdb"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
