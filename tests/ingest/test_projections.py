import json
from contextlib import suppress

import duckdb
import pytest

from memlane import InvalidRequest, TooLarge, Unavailable
from memlane.publishing import append_bytes
from memlane_core.log.records import Stored, decode
from memlane_core.log.stream import Log
from memlane_ingest.erasure.rewriting import restatement
from memlane_schemas import subjects
from tests.support.stack import eventually
from tests.support.turns import event, ids, turns


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"not json", "Invalid JSON"),
        (b"", "Invalid JSON"),
        (b"[" * 100_000, "Invalid JSON"),
        (event("t", []), "data.turns"),
        (event("t", turns(*["x"] * 501)), "at most 500"),
        (event("t", turns("x", at="2026-01-01 10:00")), "data.turns.0.at"),
        (event("t", turns("x", at="0001-01-01T00:00:00+14:00")), "data.turns.0.at"),
        (event("t", turns("x")).replace(b"recorded.v1", b"recorded.v9"), "type"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_an_invalid_event_is_set_aside_and_blocks_nothing(owner, body, reason):
    ack = await owner.connection.jetstream().publish(f"memlane.log.{owner.space}.turns", body)
    await owner.record("t", turns("Life goes on."))

    assert ids(await owner.recall("life")) == ["1"]
    await owner.snapshot()
    [shown] = (await owner.status()).latest_set_aside
    assert shown.position == ack.seq
    assert reason in shown.reason


async def test_sql_is_current_and_gives_plain_json(stack, space, owner):
    odd = "it's \"; DROP TABLE turns; -- \x00 ☃"
    await owner.record(odd, turns(odd, speaker="Ada", at="2026-03-01T09:00:00+01:00"))

    rows = stack.json(
        "sql",
        f"""SELECT space, thread, id, role, speaker, said_at, text, sum(1) AS n, 1.5 AS n
            FROM turns WHERE space = '{space}' GROUP BY ALL""",
    )

    said_at = "2026-03-01T08:00:00+00:00"
    assert [list(row.values()) for row in rows] == [
        [space, odd, "1", "user", "Ada", said_at, odd, 1, 1.5]
    ]


async def test_a_result_larger_than_one_message_arrives_whole(owner):
    found = await owner.sql("SELECT range AS n, repeat('x', 1000) AS pad FROM range(20000)")

    assert [row["n"] for row in found.rows] == list(range(20_000))


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM turn_versions",
        "WITH gone AS (DELETE FROM turn_versions RETURNING *) SELECT * FROM gone",
        "SELECT 1; SELECT 2",
        "FROM read_text('{home}/access.json')",
        "FROM glob('{home}/*')",
        "COPY turns TO '{home}/out.csv'",
        "SET enable_external_access = true",
        "SELEC 1",
    ],
)
async def test_sql_only_reads_the_tables(stack, owner, query):
    with pytest.raises(InvalidRequest, match=r"^query: "):
        await owner.sql(query.format(home=stack.home.path))


async def test_sql_is_stopped_at_its_limits(owner):
    with pytest.raises(TooLarge, match="time limit"):
        await owner.sql("SELECT sum(hash(range)) FROM range(100000000000)", seconds=0.3)
    with pytest.raises(TooLarge, match="memory limit"):
        await owner.sql("SELECT length(repeat('x', 3000000000 + range)) FROM range(3)")


async def test_a_snapshot_opens_in_any_client_and_changes_to_it_stay_there(stack, space, owner):
    position = await owner.record("t", turns("one", "two"))

    with duckdb.connect(stack.run("snapshot", "--space", space).stdout.strip()) as snapshot:
        assert snapshot.sql("SELECT text FROM turns ORDER BY id").fetchall() == [("one",), ("two",)]
        assert snapshot.sql("FROM projection").fetchall()[0][0] >= position
        commented = "SELECT comment FROM duckdb_columns() WHERE table_name = 'events'"
        assert ("When the log received it.",) in snapshot.sql(commented).fetchall()
        snapshot.execute("DELETE FROM turn_versions")

        assert len((await owner.sql("FROM turns")).rows) == 2


async def test_recall_is_a_micro_service_in_a_queue_group(owner):
    about = json.loads((await owner.connection.request("$SRV.INFO.memlane-recall", b"", 20)).data)

    [endpoint] = [e for e in about["endpoints"] if e["subject"] == "memlane.api.*.recall"]
    assert endpoint["queue_group"] == "memlane-recall"


async def test_a_pivot_counts_as_one_statement(owner):
    await owner.record("t", turns("one", "two"), project="")

    found = await owner.sql("PIVOT turns ON role USING count(*) GROUP BY thread")

    assert found.rows == ({"thread": "t", "user": 2},)


async def test_a_message_that_was_restated_before_it_was_read_reaches_the_tables(own_stack):
    async with await own_stack().up().connect() as memlane:
        log, subject = await Log.open(memlane.connection), subjects.turns(memlane.space)
        # An empty notice leaves no row, just as a message that a former owner has deleted.
        place = await append_bytes(log.connection, subjects.restated(memlane.space, "turns"), b"")
        await memlane.record("later", turns("Said later."))
        await memlane.sql("FROM turns")
        await log.delete(place)
        missed = decode(Stored.of(place, subject, 0, event("earlier", turns("Said earlier."))))

        await append_bytes(log.connection, *restatement(missed, 1 << 20))

        async def has_both():
            with suppress(Unavailable):
                return len((await memlane.sql("FROM turns")).rows) == 2

        await eventually(has_both)
