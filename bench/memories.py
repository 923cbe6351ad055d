"""`remember` and `recall` in a space of many memories: ./run bench memories"""

import argparse
import asyncio
import random

from bench.support import Results, fresh_stack, resident_mb, sentence, spread, timed
from memlane.publishing import append
from memlane_core.base.times import now
from memlane_schemas import subjects
from memlane_schemas.events import ChangesCommitted, Commit
from memlane_schemas.links import LinkAdded
from memlane_schemas.memories import Memory, MemoryAsserted
from tests.support.stack import CORE


def memory(chance, number):
    fields = {"text": f"{sentence(chance, chance.randint(5, 14))} ({number})"}
    if number % 4 == 0:
        fields["key"] = f"attribute-{chance.randrange(5000)}"
    if number % 3 == 0:
        fields["project"] = f"project-{chance.randrange(20)}"
    return fields


async def load(memlane, count):
    """Appends the commits that `remember` and `link` would, which is several times quicker."""
    chance = random.Random(1)
    for number in range(count):
        fields = memory(chance, number) | {"valid_from": now(), "author": "bench"}
        changes = [MemoryAsserted(memory=Memory(id=f"m{number}", **fields))]
        if number % 5 == 4:
            other = f"m{chance.randrange(number)}"
            changes.append(LinkAdded(source=f"m{number}", target=other, weight=0.6))
        commit = Commit(author="bench", role="owner", request_id=f"{number:032}", changes=changes)
        event = ChangesCommitted(id=str(number), source="bench", data=commit)
        await append(memlane.connection, subjects.changes(memlane.space), event)


async def main(count):
    results, chance = Results(), random.Random(2)
    with fresh_stack(CORE) as stack:
        async with await stack.connect(role="agent") as memlane:
            await load(memlane, count)
            await stack.settled(seconds=900)
        stack.down()
        stack.up()
        async with await stack.connect(role="agent") as memlane:
            first = await timed(memlane.recall("garden")), await timed(memlane.remember("A start"))
            results.add(
                "First `recall`, first `remember` after a restart",
                ", ".join(f"{ms:.0f} ms" for ms in first),
            )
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
