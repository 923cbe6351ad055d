"""Shards over replicas, and replicas that share no home."""

from memlane_schemas import subjects
from tests.support.chaos import SPACES
from tests.support.remains import assert_equal_to_replay, holding
from tests.support.replicas import extra_worker, spread_over
from tests.support.stack import Stack, eventually
from tests.support.turns import texts, turns


async def counts(memlane, table="turns"):
    found = await memlane.sql(f"SELECT space, count(*) AS n FROM {table} GROUP BY ALL")
    return {row["space"]: row["n"] for row in found.rows}


async def test_a_worker_on_another_host_shares_the_work_and_is_taken_over(own_stack, tmp_path):
    shared = {"shards": 2, "lance_uri": tmp_path / "shared"}
    here = own_stack(**shared).up()
    there = Stack(tmp_path / "there", nats_url=here.url, **shared)
    async with await here.connect(subjects.ALL) as every:
        clients = [every.using(space) for space in SPACES]
        for client in clients:
            await client.record("t", turns(f"Said in {client.space}.", "zqsecret"))
        with extra_worker(there, "ingest") as other:
            await spread_over(every, 2, replicas=2)
            for _ in range(6):  # either replica may be the one that is asked
                assert await counts(every) == dict.fromkeys(SPACES, 2)
            assert (await here.settled()).hot_turns == 8

            other.suspend()
            await spread_over(every, 2, replicas=1)
            other.resume()  # it wakes as the owner of a shard that it has lost
            for client in clients:
                await client.edit_block("state", text="Once.")
            await spread_over(every, 2, replicas=2)
            await every.snapshot()
            assert holding(there.home.path, "zqsecret")

        await spread_over(every, 2, replicas=1)
        for client in clients:
            await client.erase(thread="t", turn="2")
        with extra_worker(there, "ingest"):
            await spread_over(every, 2, replicas=2)
            await eventually(lambda: not holding(tmp_path, "zqsecret"))
            assert (
                await counts(every)
                == await counts(every, "block_versions")
                == dict.fromkeys(SPACES, 1)
            )
            await assert_equal_to_replay(every)
        for client in clients:
            assert texts(await client.recall("said", wait=20)) == [f"Said in {client.space}."]


async def test_the_number_of_shards_changes_only_with_all_ingest_stopped(own_stack):
    stack = own_stack(["ingest"]).up()
    async with await stack.connect(subjects.ALL) as every:
        for space in SPACES:
            await every.using(space).record("t", turns("Hello."))
    stack.set(shards=3)

    refused = stack.run("worker", "ingest", check=False)
    stack.down()
    stack.up()

    assert refused.returncode and "MEMLANE_SHARDS is 3 here, but 1" in refused.stderr
    async with await stack.connect(subjects.ALL) as every:
        assert await counts(every) == dict.fromkeys(SPACES, 1)
    assert (await stack.settled()).hot_turns == len(SPACES)
