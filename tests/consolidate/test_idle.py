"""When a space next needs upkeep."""

from memlane_consolidate.run.idle import idle_days
from memlane_core.base import times
from tests.support.sleeping import sleep_here
from tests.support.story import Story, year
from tests.support.turns import turns


def test_fading_does_not_wake_an_idle_space():
    story = Story()
    story.agent("remember", text="It rained today.", kind="observation")

    assert idle_days(story.state, times.micros(story.now)) == 3650


def test_upkeep_waits_until_a_line_of_the_human_block_stops_being_true():
    story = Story()
    story.owner("remember", text="Ada is on leave.", valid_from=year(2020), valid_to=year(2100))
    story.owner("edit_block", name="human", text="From memory:\n- Ada is on leave.")

    assert idle_days(story.state, times.micros(year(2100)) - 3 * times.DAY) == 3


async def test_a_run_tells_the_scheduler_how_long_it_can_wait(stack, owner):
    await owner.record("t", turns("Hello there."))

    await sleep_here(stack, owner, task="upkeep")

    query = "SELECT data->>'idle_days' AS days FROM changes WHERE type = 'sleep.finished.v1'"
    assert (await owner.sql(query)).rows == ({"days": "3650"},)
