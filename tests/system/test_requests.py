"""Asking workers: who is there, one that is silent, and odd SQL."""

import pytest

from memlane import requests
from memlane_core.transport import discovery


async def test_a_silent_worker_is_not_waited_for_as_one_that_is_starting(owner, monkeypatch):
    monkeypatch.setattr(requests, "_SILENCE", 0)
    await owner.connection.subscribe(silent := owner.connection.new_inbox())

    with pytest.raises(requests.Interrupted):
        await requests.slow_request(owner.connection, silent, b"", None, worker_timeout=10**6)


async def test_discovery_ends_once_every_worker_has_answered(owner, monkeypatch):
    monkeypatch.setattr(discovery, "_LISTEN_SECONDS", 10**6)

    found = await discovery.live_workers(owner.connection)

    assert {"ingest", "recall", "gateway"} <= {worker.name for worker in found}


async def test_times_that_python_cannot_hold_come_as_text(owner):
    query = """SELECT 'infinity'::TIMESTAMPTZ AS a, ['-infinity'::DATE] AS b, t::TIMESTAMP AS c
               FROM (VALUES ('12345-01-01'), ('2020-01-01')) times (t)"""

    first, second = (await owner.sql(query)).rows

    assert first == {"a": "infinity", "b": "[-infinity]", "c": "12345-01-01 00:00:00"}
    assert second["c"] == "2020-01-01T00:00:00"


async def test_a_query_leaves_nothing_for_the_next(owner):
    await owner.sql("SELECT setseed(0.5)")
    first = await owner.sql("SELECT random()")
    await owner.sql("SELECT setseed(0.5)")

    assert (await owner.sql("SELECT random()")).rows != first.rows
