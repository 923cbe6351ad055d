"""The local stack through its whole life, from the command line."""

import asyncio
import json
import select
import shutil
import socket
import stat
import subprocess

import psutil
import pytest

from tests.support.remains import holding
from tests.support.stack import CORE, Stack, eventually, has_ended
from tests.support.turns import texts, turns

NOW = "2040-01-01T00:00:00Z"
TABLES = ("events", "changes", "turn_versions", "memories", "links", "block_versions", "spaces")


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    home = tmp_path_factory.mktemp("life") / "a home's ü"
    with Stack(home, CORE, log_level="debug", log_format="json") as stack:
        asyncio.run(_fill(stack))
        yield stack


async def _fill(stack):
    async with await stack.connect() as memlane:
        for number in range(40):
            await memlane.record(f"t{number % 3}", turns(f"Bees, take {number}", "Honey sells."))
        first = await memlane.remember("Ada keeps bees", key="hobby")
        second = await memlane.remember("Ada keeps wasps", key="hobby")
        await memlane.link(first.id, second.id)
        await memlane.edit_block("human", text="Ada")


async def _everything(stack):
    await stack.settled()
    async with await stack.connect() as memlane:
        tables = [(await memlane.sql(f"FROM {name} ORDER BY ALL")).rows for name in TABLES]
        found = await memlane.recall("who keeps bees", now=NOW, wait=25, explain=True)
    assert found.complete
    assert all(tables)
    return tables, found.hits


def test_status_lists_the_processes_and_secrets_are_private(own):
    status = own.json("status")

    workers = {worker["name"]: worker["pid"] for worker in status["workers"]}
    assert workers.keys() == {"nats-server", "ingest", "recall"}
    listening = psutil.Process(workers["nats-server"]).net_connections()
    assert {c.laddr.ip for c in listening if c.status == "LISTEN"} == {"127.0.0.1"}
    files = holding(own.home.path, own.home.access().passwords["owner"])
    assert {stat.S_IMODE((own.home.path / file).stat().st_mode) for file in files} == {0o600}


async def test_a_rebuild_gives_the_same_while_recall_keeps_answering(own):
    before = await _everything(own)

    async with await own.connect() as memlane:
        rebuilding = asyncio.create_task(asyncio.to_thread(own.run, "rebuild"))
        while not rebuilding.done():
            found = await memlane.recall("who keeps bees", now=NOW, explain=True)
            assert found.hits == before[1]
            await asyncio.sleep(0.05)
        await rebuilding

    assert await _everything(own) == before


async def test_deleting_the_projections_gives_the_same_tables_and_hits(own):
    before, url = await _everything(own), own.url
    processes = own.processes()

    own.down()
    await eventually(lambda: all(map(has_ended, processes)))
    assert "memlane up" in own.run("recall", "bees", check=False).stderr
    shutil.rmtree(own.home.projections)
    own.up()

    assert own.url == url
    assert await _everything(own) == before


async def test_a_killed_worker_comes_back_and_nothing_is_lost_or_doubled(own):
    async with await own.connect("kills") as memlane:
        for number, name in enumerate(("ingest", "nats-server", "recall")):
            await memlane.record(name, turns(f"Before kill {number}"))
            [victim] = own.processes(name)
            victim.kill()
            await eventually(lambda: own.processes(name) not in ([], [victim]))  # noqa: B023
            memlane.worker_timeout = 60
            await memlane.remember(f"After kill {number}")

        await own.settled()
        assert len((await memlane.recall("kill", wait=25)).hits) == 6
        assert len((await memlane.sql("FROM turn_versions")).rows) == 3


async def test_killing_the_supervisor_leaves_no_orphans_and_up_recovers(own):
    async with await own.connect("crash") as memlane:
        await memlane.record("t", turns("Acknowledged just before the crash."))

    own.processes("supervisor")[0].kill()
    await eventually(lambda: not own.processes())
    own.up()

    async with await own.connect("crash") as memlane:
        assert texts(await memlane.recall("crash")) == ["Acknowledged just before the crash."]


async def test_one_more_worker_joins_by_command(own):
    extra = subprocess.Popen(own.command("worker", "recall"), env=own.environment)
    try:
        await eventually(lambda: extra.pid in [w["pid"] for w in own.json("status")["workers"]])
    finally:
        extra.terminate()
    assert extra.wait(30) == 0


async def test_diagnostics_name_the_request_and_hold_no_conversation(own):
    async with await own.connect() as memlane:
        stored = await memlane.remember("Bees hum", request_id="the-request")

    await eventually(lambda: "the-request" in own.diagnostics())
    [line] = [json.loads(line) for line in own.diagnostics().splitlines() if "the-request" in line]
    assert (line["space"], line["position"]) == ("default", stored.position)
    assert "bees" not in own.diagnostics().lower()


async def test_lance_is_compacted_and_pruned_as_it_goes(own):
    async with await own.connect("drip") as memlane:
        for number in range(100):
            await memlane.record("t", [{"id": number, "role": "user", "text": f"Drip {number}"}])
            await memlane.recall("drip", wait=25)

    assert 0 < len(list(own.home.projections.glob("*/lance/vectors-*/drip.lance/data/*"))) < 40


def test_a_worker_that_cannot_start_stops_up_with_its_reason(own_stack, tmp_path):
    stack = own_stack(embedder=tmp_path / "no-model")

    failed = stack.run("up", "--detach", check=False)

    assert failed.returncode == 1
    assert "has none of these files" in failed.stderr
    assert not stack.processes()


def test_the_demo_shows_recall_sql_and_replay(own_stack):
    shown = own_stack().run("demo").stdout

    assert "peanut" in shown.partition("dangerous")[2].partition("==")[0]
    assert "trail race" in shown.partition('shoes should I buy?" --budget')[2].partition("==")[0]
    assert "Mountain race" in shown
    assert "Replayed 32 turns" in shown


def test_nothing_is_sent_anywhere_unless_configured(own, own_stack):
    """`own` has done the first-time downloads. Libraries that call out would use the proxy."""
    stack = own_stack(only=None)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        proxies = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
        stack.environment |= dict.fromkeys(proxies, address) | {"NO_PROXY": "", "no_proxy": ""}
        stack.up()
        for command in (("remember", "Ada keeps bees"), ("recall", "bees"), ("sql", "FROM turns")):
            stack.run(*command)
        stack.run("sleep")

        peers = {c.raddr.ip for p in stack.processes() for c in p.net_connections() if c.raddr}
        assert peers == {"127.0.0.1"}
        assert select.select([proxy], [], [], 0)[0] == []
