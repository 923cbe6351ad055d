import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from memlane import Conflict, Forbidden, InvalidRequest, NotFound
from tests.support.stack import eventually
from tests.support.turns import turns


def soon(seconds=0.2):
    return datetime.now(UTC) + timedelta(seconds=seconds)


async def job_once(memlane, job_id, reached):
    async def look():
        [job] = (await memlane.list_jobs(job_id)).jobs
        return job if reached(job) else None

    return await eventually(look)


async def test_an_agents_reminder_comes_due_and_stays_listed(agent, owner):
    at = soon()
    added = await agent.add_job(text="Water the basil", at=at)

    job = await job_once(agent, added.id, lambda job: job.status == "due")

    assert (job.text, job.last_due, job.next_due, job.role) == (
        "Water the basil",
        at,
        None,
        "agent",
    )
    assert (await owner.sql("SELECT job FROM job_slots")).rows == ({"job": added.id},)


async def test_agents_reach_only_reminders_that_agents_added(agent, owner, tmp_path):
    for owners in ({"kind": "export", "path": str(tmp_path)}, {"kind": "sleep"}, {"kind": "wake"}):
        with pytest.raises(Forbidden):
            await agent.add_job(every=3600, **owners)
    export = await owner.add_job(kind="export", path=str(tmp_path), every=10**6, name="backup")
    for job_id in (export.id, "sleep"):
        with pytest.raises(Forbidden):
            await agent.pause_job(job_id)
        with pytest.raises(Forbidden):
            await agent.remove_job(job_id)
    with pytest.raises(Forbidden):
        await agent.add_job(text="x", every=3600, name="backup")

    assert (await agent.list_jobs()).jobs == ()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"text": "x"}, "exactly one of"),
        ({"text": "x", "every": 60, "cron": "* * * * *"}, "exactly one of"),
        ({"every": 60}, "text"),
        ({"text": "x", "at": "2020-01-01T00:00Z"}, "at: must not be in the past"),
        ({"text": "x", "cron": "0 9 * * *", "timezone": "Mars/Base"}, "timezone"),
        ({"kind": "export", "every": 60, "path": "backups"}, "absolute"),
    ],
)
async def test_a_bad_job_is_refused_with_its_cause(owner, fields, cause):
    with pytest.raises(InvalidRequest, match=cause):
        await owner.add_job(**fields)


async def test_a_named_job_replaces_its_earlier_self(owner):
    await owner.configure(timezone="Asia/Tokyo")
    first = await owner.add_job(kind="wake", every=1800, name="wake-ups")
    assert (await owner.add_job(kind="wake", every=1800, name="wake-ups")).id == first.id

    await owner.add_job(kind="wake", cron="0 9 * * *", name="wake-ups")

    [job] = (await owner.list_jobs(kind="wake")).jobs
    assert (job.timezone, job.next_due.astimezone(UTC).hour) == ("Asia/Tokyo", 0)
    with pytest.raises(NotFound):
        await owner.remove_job(first.id)
    with pytest.raises(Conflict, match="pause it"):
        await owner.remove_job("sleep")


async def test_an_erased_reminder_leaves_the_list(agent, owner):
    await agent.record("plans", turns("Remind me of the surprise party."))
    await agent.add_job(text="The surprise party", every=3600, thread="plans")
    assert len((await agent.list_jobs()).jobs) == 1

    await owner.erase(thread="plans")

    assert (await agent.list_jobs()).jobs == ()


async def test_an_export_job_writes_a_file(owner, tmp_path):
    await owner.record("a", turns("Keep this safe."))
    added = await owner.add_job(kind="export", path=str(tmp_path / "backups"), at=soon())

    job = await job_once(owner, added.id, lambda job: job.last_finished)

    [file] = (tmp_path / "backups").iterdir()
    assert job.problem is None
    assert "Keep this safe." in file.read_text()


def test_jobs_on_the_command_line(stack, space):
    def job(*arguments):
        return stack.json("job", *arguments, "--space", space)

    added = job("add", "[b]Stretch", "--at", "2999-07-01T09:00", "--timezone", "Europe/Oslo")
    job("pause", added["id"])
    listed = stack.run("job", "list", "--space", space).stdout
    job("remove", added["id"])

    assert all(part in listed for part in ("[b]Stretch", "paused", "2999-07-01 09:00"))
    assert [(j["id"], j["status"]) for j in job("list")["jobs"]] == [
        (name, "off") for name in ("sleep", "extract", "upkeep")
    ]


async def test_two_replicas_fire_each_slot_once_and_downtime_brings_no_burst(own_stack):
    stack = own_stack(only=("ingest", "scheduler"), auto_sleep="true", upkeep_seconds=1)
    stack.up(scheduler=2)

    async def fired():
        async with await stack.connect() as owner:
            query = "SELECT epoch(slot) AS slot FROM job_slots ORDER BY position"
            return [row["slot"] for row in (await owner.sql(query)).rows]

    async with await stack.connect() as owner:
        await asyncio.sleep(1.5)
        assert (await owner.list_jobs()).position == 0, "a home without spaces is left alone"
        added = await owner.add_job(text="Tick", every=1)
        later = soon(3)
        await job_once(owner, added.id, lambda job: job.last_due and job.last_due > later)
    stack.down()
    stopped = datetime.now(UTC).timestamp()
    await asyncio.sleep(3)
    started = datetime.now(UTC)
    stack.up(scheduler=2)
    async with await stack.connect() as owner:
        await job_once(owner, added.id, lambda job: job.last_due > started)
        await owner.pause_job(added.id)

    slots = await fired()
    assert len(slots) == len(set(slots)) >= 2
    assert len([slot for slot in slots if stopped < slot < started.timestamp()]) <= 1


async def test_an_export_job_from_the_command_line_covers_every_space(stack, owner, tmp_path):
    await owner.for_user(owner.space).add(f"I am {owner.space}.")

    stack.run("job", "add", "--export", tmp_path, "--in", "1s")

    [written] = await eventually(lambda: list(tmp_path.glob("[!.]*.jsonl")))
    assert f"I am {owner.space}." in written.read_text()
