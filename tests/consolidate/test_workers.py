"""The scheduler and two consolidate replicas on their own, as they run for a user."""

import asyncio
import threading

import pytest

from tests.support.model_server import ModelServer
from tests.support.sleeping import GARDEN, Reader, facts, material_of, memories
from tests.support.stack import Stack, avoid_midnight, eventually, has_ended
from tests.support.turns import turns

FACTS = {
    "I keep bees": {"text": "The user keeps bees."},
    "I play the oboe": {"text": "The user plays the oboe."},
}
CAP = 100_000


@pytest.fixture(scope="module")
def model():
    with ModelServer() as server:
        server.answer = Reader(FACTS)
        yield server


@pytest.fixture(scope="module")
def stack(tmp_path_factory, model):
    only = ("ingest", "recall", "scheduler", "consolidate")
    settings = {"auto_sleep": "true", "quiet_seconds": 1, "daily_tokens": CAP, "model_calls": 1}
    rarely = {"sleep_seconds": 10**9, "upkeep_seconds": 10**9}
    home = tmp_path_factory.mktemp("sleep") / "home"
    made = Stack(home, only, **settings, **rarely, **model.settings)
    yield made.up(consolidate=2)
    made.down()


async def test_a_killed_workers_extraction_is_resumed_without_repeats(stack, owner, model):
    reached, killed = threading.Event(), threading.Event()

    def answer(request):
        if "user: I keep bees" in material_of(request) and not reached.is_set():
            reached.set()
            killed.wait(100)
        return Reader(FACTS)(request)

    model.answer = answer
    await owner.pause_job("extract")
    await owner.record("a", turns("I keep bees."))
    # Another project makes another batch, and the later thread is read first.
    await owner.record("b", turns("I play the oboe."), project="music")
    await asyncio.sleep(1.5)
    await owner.pause_job("extract", paused=False)
    await eventually(reached.is_set, 150)
    [(worker, child)] = [(w, c) for w in stack.processes("consolidate") for c in w.children()]
    worker.kill()
    killed.set()

    async def reported():
        return (await owner.list_sleeps()).reports

    [report] = await eventually(reported, 150)
    assert await facts(owner, status="all") == sorted(fact["text"] for fact in FACTS.values())
    assert (report.task, report.scheduled, report.read) == ("extract", True, 1)
    await eventually(lambda: has_ended(child))


async def test_replay_calls_no_model(owner, model):
    calls = len(model.requests)
    everything = owner.using("ALL")
    before = await everything.sql("SELECT * FROM memories ORDER BY position")

    await everything.rebuild()

    assert (await everything.sql("SELECT * FROM memories ORDER BY position")).rows == before.rows
    assert len(model.requests) == calls


async def test_past_the_cap_sleeps_go_on_without_the_model_one_at_a_time(stack, owner, model):
    await avoid_midnight()
    usage = {"model": "other", "purpose": "extract", "completion_tokens": 0, "cost": 0.25}
    await owner.using("elsewhere").record_usage(prompt_tokens=CAP, capped=True, **usage)
    await owner.pause_job("extract")
    await owner.record("garden", turns(*GARDEN[:3], "My sister Ingrid has a farm."))
    calls = len(model.requests)

    both = await asyncio.gather(owner.sleep(), owner.sleep())

    assert sorted(slept.turns for slept in both) == [0, 4]
    assert (len(await memories(owner, "person")), len(model.requests)) == (1, calls)
    printed = stack.run("status").stdout
    assert "daily token cap" in printed
    assert "$0.2500" in printed


def test_status_lists_the_workers_when_ingest_is_down(own_stack):
    status = own_stack(only=("scheduler",)).up().json("status")

    assert {worker["name"] for worker in status["workers"]} == {"nats-server", "scheduler"}
    assert (status["lag"], status["sleep"]) == (None, None)
