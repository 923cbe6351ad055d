"""Sample files, and a look at what an import put into the log."""

import dataclasses
import json
from pathlib import Path

from memlane_core.log.records import decode
from memlane_core.log.stream import Log, is_notice
from memlane_schemas.events import TurnsRecorded

SAMPLES = Path(__file__).parents[1] / "core" / "transfer" / "samples"
JSON_SAMPLES = sorted(path.name for path in SAMPLES.glob("*.json*"))


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def line(text, thread="t", **fields):
    return {"thread": thread, "role": "user", "text": text, **fields}


async def records(memlane):
    """The space's events. How far screening has come depends on timing, so that is left out."""
    log = await Log.open(memlane.connection)
    stored = [message async for message in log.read(memlane.space) if not is_notice(message)]
    return [dataclasses.replace(decode(message), screened=False) for message in stored]


async def published(memlane):
    """Every turn in the log, repeats included, as (its event's data, the turn)."""
    events = (record.event for record in await records(memlane))
    return [(e.data, turn) for e in events if isinstance(e, TurnsRecorded) for turn in e.data.turns]


async def said(memlane):
    return [(turn.role, turn.text) for _, turn in await published(memlane)]


async def memories(memlane, status="current"):
    listed = await memlane.list_memories(status=status, limit=1000)
    return {memory.text: memory for memory in listed.memories}


def reasons(report):
    return {each.reason: each.count for each in report.skipped}


async def shown(memlane):
    """The present text of every turn that has not been withdrawn."""
    threads = sorted(each.thread for each in (await memlane.list_threads()).threads)
    read = [await memlane.read_thread(thread) for thread in threads]
    return [turn.text for each in read for turn in each.turns if not turn.synthetic]
