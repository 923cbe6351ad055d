"""Stores a log with every kind of event, and its tables. Run it once for each release.

python -m tests.system.format.make_log
"""

import asyncio
import json
import tarfile
import tempfile
from datetime import timedelta
from pathlib import Path

from memlane_core.base.times import now
from memlane_core.log.stream import Log
from memlane_schemas import VERSION, subjects
from memlane_schemas.events import CHANGES, Due, JobDue
from tests.support.stack import Stack
from tests.support.turns import event, turns

# What the log says. Columns that are only worked out from it are free to change.
QUERIES = {
    "turns": "space, thread, id, role, speaker, said_at, text, project, position, recorded_at",
    "turn_versions": "space, thread, id, text, title, utc_offset, metadata, tags",
    "memories": "space, id, kind, text, rationale, status, key, holds_until, pinned, uses, "
    "metadata",
    "links": "space, source, target, relation",
    "block_versions": "space, name, version, text",
    "proposals": "space, id, status, reason",
    "thread_summaries": "space, thread, through, text",
    "spaces": "space, policy, timezone, owner_name, retention_days",
    "jobs": "space, id, kind, text, paused",
    "job_slots": "space, job, slot",
    "erasures": 'space, id, "of", finished_at',
    "changes": "space, position, type, author, role",
    "set_aside": "space, position",
}


async def converse(owner):
    said = turns("I keep bees.", "Forget this.", "Zażółć 蜂蜜 🐝", speaker="Ada")
    await owner.record("bees", said, title="Hives", project="garden")
    await owner.record("bees", turns("I keep two hives.", at="2026-03-01T09:00:00+01:00"))
    await owner.record("private", turns("Forget all of this."))
    for body in (event("keys", turns("password=hunter2hunter2")), b"not an event"):
        await owner.connection.request(subjects.turns(owner.space), body, 30)
    await owner.summarise_thread("keys", through="1", text="About a password.")
    await owner.cool_turns([{"thread": "bees", "id": "3"}])


async def remember(owner):
    source = [{"thread": "bees", "id": "1", "quote": "two hives"}]
    bees = (await owner.remember("Ada keeps bees.", sources=source)).id
    oslo = (await owner.remember("Ada lives in Oslo.", key="ada.town")).id
    bergen = (await owner.remember("Ada lives in Bergen.", supersedes=oslo, rationale="Moved.")).id
    await owner.remember("To be forgotten.", sources=[{"thread": "private", "id": "1"}])
    await owner.retract(bees, reason="Unsure.")
    await owner.restore(bees)
    await owner.pin(bees)
    await owner.archive([(await owner.remember("It rained.")).id])
    for relation in ("about", "part_of"):
        await owner.link(bees, bergen, relation)
    await owner.unlink(bees, bergen, "part_of")
    await owner.report_use([bees, bergen])
    await owner.edit_block("human", text="Forgetful.", sources=[{"thread": "private", "id": "1"}])
    await owner.edit_block("human", text="A beekeeper.")
    await owner.configure(policy="review", timezone="Europe/Oslo")
    agent = owner.using(role="agent", author="helper")
    await owner.approve((await agent.remember("Ada likes tea.")).id)
    await owner.reject((await agent.remember("Ada owns a yacht.")).id, reason="Untrue.")
    await agent.edit_block("ideas", text="Sell honey.")


async def work(owner):
    job = (await owner.add_job(text="Feed the bees.", cron="0 9 * * *")).id
    due = JobDue(id="1", source="tests", data=Due(job=job, slot=(slot := now())))
    await (await Log.open(owner.connection)).append(subjects.job(owner.space, job), due)
    await owner.finish_job(job, slot=slot)
    await owner.pause_job(job)
    await owner.remove_job((await owner.add_job(text="Stretch.", every=3600)).id)
    call = {"tool": "mail", "arguments": {"to": "Bo"}, "thread": "keys"}
    action = (await owner.propose_action(call | {"expires_at": slot + timedelta(hours=1)})).id
    await owner.approve(action)
    await owner.claim_action(action)
    await owner.finish_action(action, "succeeded")
    await owner.record_usage(model="m", purpose="chat", prompt_tokens=9, completion_tokens=3)
    bookmark = {"turn": {"thread": "bees", "id": "1"}, "recorded_at": slot}
    report = {"task": "sleep", "started_at": slot, "seconds": 1, "through": 1}
    for step in (
        {"type": "turns.read.v1", "work": "topics", "through": bookmark},
        {"type": "work.parked.v1", "id": "w", "work": "extract", "reason": "No answer."},
        {"type": "work.settled.v1", "id": "w"},
        {"type": "sleep.finished.v1", **report},
    ):
        await owner.record_progress([step])


async def adjust(owner):
    labelled = turns("I am allergic to wasps.", metadata={"app": "hives"}, tags=["health"])
    await owner.record("wasps", labelled)
    await owner.hide_statement("wasps", id="1", text="I am allergic to wasps.")
    await owner.record("tale", turns("I am the queen of the bees."))
    await owner.mark_thread("tale", fiction=True)
    turn = {"thread": "tale", "id": "1"}
    await owner.record_progress([{"type": "turns.judged.v1", "turn": turn, "verdict": "fiction"}])
    course = await owner.remember("Ada takes a course.", kind="plan", metadata={"fee": 40})
    await owner.correct(course.id, valid_from="2025-01-01T00:00Z", valid_to="2025-06-01T00:00Z")
    for _ in range(2):
        await owner.remember("Ada has two hives.", key="ada.hives")
    await owner.configure(owner_name="Ada", retention_days=0)
    await owner.for_user("bo@example.com").record("hello", turns("I buy honey."))
    await owner.record("old", turns("Too old to keep.", at="1999-01-01T00:00:00Z"))
    await owner.erase(before="2000-01-01T00:00:00Z")
    hung = await owner.record("hung", turns("This is set aside."))
    await (await Log.open(owner.connection)).set_aside(owner.space, hung)


async def write(stack, folder):
    async with await stack.connect("ada") as owner:
        for part in (converse, remember, adjust, work):
            await part(owner)
        await owner.erase(thread="private")
        await owner.erase(thread="bees", turn="2")
        stack.run("export", folder / "ada.jsonl", "--space", "ada")
        stack.run("import", folder / "ada.jsonl", "--space", "restored")
        await stack.settled()
        every, tables = owner.using(subjects.ALL), {}
        for table, columns in QUERIES.items():
            query = f"SELECT {columns} FROM {table} ORDER BY ALL"
            tables[query] = list((await every.sql(query)).rows)
        held = {row["type"] for row in (await every.sql("SELECT type FROM changes")).rows}
    missing = {change.model_fields["type"].default for change in CHANGES} - held
    assert not missing, f"The log lacks these changes: {missing}"
    assert all(tables.values())
    return tables


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    stem = Path(__file__).with_name(f"log-{VERSION}")
    with tempfile.TemporaryDirectory() as folder:
        with Stack(Path(folder) / "home", ["ingest", "recall"]) as stack:
            tables = asyncio.run(write(stack, Path(folder)))
        with tarfile.open(f"{stem}.tar.gz", "w:gz") as archive:
            archive.add(stack.home.log, "log", filter=_anonymous)
    parts = (
        f"{json.dumps(query)}: [\n" + ",\n".join(map(json.dumps, rows)) + "\n]"
        for query, rows in tables.items()
    )
    Path(f"{stem}.json").write_text("{\n" + ",\n".join(parts) + "\n}\n")


if __name__ == "__main__":
    main()
