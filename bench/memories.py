"""`remember` and `recall` in a space of many memories: ./run bench memories"""

import argparse
import asyncio
import random

from bench.support import Results, fresh_stack, resident_mb, spread, timed
from memlane.publishing import append
from memlane_core.base.times import now
from memlane_core.checkpoints.files import position_of
from memlane_schemas import subjects
from memlane_schemas.events import ChangesCommitted, Commit
from memlane_schemas.links import LinkAdded
from memlane_schemas.memories import Memory, MemoryAsserted
from tests.support.histories import sentence
from tests.support.stack import CORE, eventually


def memory(chance, number):
    fields = {"text": f"{sentence(chance, chance.randint(5, 14))} ({number})"}
    if number % 4 == 0:
        fields["key"] = f"attribute-{chance.randrange(5000)}"
    if number % 3 == 0:
        fields["project"] = f"project-{chance.randrange(20)}"
    return fields


async def load(memlane, count, first=0):
    """Appends the commits that `remember` and `link` would, which is several times quicker."""
    chance = random.Random(first + 1)
    for number in range(first, first + count):
        fields = memory(chance, number) | {"valid_from": now(), "author": "bench"}
        changes = [MemoryAsserted(memory=Memory(id=f"m{number}", **fields))]
        if number % 5 == 4:
            other = f"m{chance.randrange(first, number)}"
            changes.append(LinkAdded(source=f"m{number}", target=other, weight=0.6))
        commit = Commit(author="bench", role="owner", request_id=f"{number:032}", changes=changes)
        event = ChangesCommitted(id=str(number), source="bench", data=commit)
        await append(memlane.connection, subjects.changes(memlane.space), event)


def checkpointed(stack, count):
    """Whether both workers' checkpoints are as recent as they will get."""
    files = stack.home.projections.glob("*/checkpoints/*.checkpoint")
    return count < 1000 or sum(position_of(file) > count - 1000 for file in files) == 2


async def beside(loading, neighbour):
    """Times a call, and the slowest of a neighbour's writes meanwhile."""
    loading, slowest = asyncio.ensure_future(timed(loading)), 0
    while not loading.done():
        slowest = max(slowest, await timed(neighbour.edit_block("state", text="x", mode="append")))
        await asyncio.sleep(0.05)
    return loading.result(), slowest


async def main(count):
    results, chance = Results(), random.Random(2)
    with fresh_stack(CORE) as stack:
        async with await stack.connect(role="agent") as memlane:
            await load(memlane, count)
            await stack.settled(seconds=900)
            # Another space is written last, or workers would load this one as they start.
            await memlane.using("other").remember("A neighbour")
            await eventually(lambda: checkpointed(stack, count), 300)
        stack.down()
        stack.up()
        async with await stack.connect(role="agent") as memlane:
            first = await timed(memlane.recall("garden"))
            results.add("First `recall` of the cold space", f"{first:.0f} ms", "< 1,000 ms")
            first, slowest = await beside(memlane.remember("A start"), memlane.using("other"))
            results.add("First `remember`", f"{first:.0f} ms")
            results.add("Slowest write to another space meanwhile", f"{slowest:.0f} ms")
            await stack.settled()
            writes = [
                await timed(memlane.remember(**memory(chance, count + n))) for n in range(500)
            ]
            results.add(f"`remember` among {count:,} memories", spread(writes), "p95 < 20 ms")
            await stack.settled()
            reads = [await timed(memlane.recall(sentence(chance, 7))) for _ in range(500)]
            results.add("`recall`", spread(reads), "p95 < 25 ms")
            lists = [await timed(memlane.list_memories()) for _ in range(50)]
            results.add("`list_memories`", spread(lists))
            sizes = (f"{name} {resident_mb(stack.processes(name)):.0f} MB" for name in CORE)
            results.add("Resident memory", ", ".join(sizes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=50_000)
    asyncio.run(main(parser.parse_args().memories))
