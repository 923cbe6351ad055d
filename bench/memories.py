"""`remember` and `recall` in a space of many memories: ./run bench memories"""

import argparse
import asyncio
import random

from bench.support import Results, fresh_stack, resident_mb, sentence, spread, timed
from tests.support.stack import CORE


def memory(chance, number):
    fields = {"text": f"{sentence(chance, chance.randint(5, 14))} ({number})"}
    if number % 4 == 0:
        fields["key"] = f"attribute-{chance.randrange(5000)}"
    if number % 3 == 0:
        fields["project"] = f"project-{chance.randrange(20)}"
    return fields


async def load(memlane, count):
    chance, ids, places = random.Random(1), [], asyncio.Semaphore(8)

    async def store(number):
        async with places:
            ids.append((await memlane.remember(**memory(chance, number))).id)
            if number % 5 == 4 and (other := chance.choice(ids)) != (latest := ids[-1]):
                await memlane.link(latest, other)

    await asyncio.gather(*map(store, range(count)))


async def main(count):
    results, chance = Results(), random.Random(2)
    with fresh_stack(CORE) as stack:
        async with await stack.connect(role="agent") as memlane:
            seconds = await timed(load(memlane, count)) / 1000
            results.add(
                f"Storing {count:,} memories, 8 at a time", f"{count / seconds:.0f} a second"
            )
            await stack.settled()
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
            results.add("`remember`", spread(writes), "p95 < 20 ms")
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
