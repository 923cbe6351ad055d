"""When a space next needs upkeep."""

from tests.support.sleeping import sleep_here
from tests.support.turns import turns


async def test_a_run_tells_the_scheduler_that_nothing_is_left(stack, owner):
    await owner.record("t", turns("Hello there."))

    await sleep_here(stack, owner, task="upkeep")

    query = "SELECT data->>'idle' AS idle FROM changes WHERE type = 'sleep.finished.v1'"
    assert (await owner.sql(query)).rows == ({"idle": "true"},)
