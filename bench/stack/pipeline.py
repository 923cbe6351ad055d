"""Write to recall, and replay: ./run bench pipeline"""

import argparse
import asyncio
import random
import time

from bench.support import Results, fill, fresh_stack, spread, timed
from tests.support.histories import sentence


async def write_to_recall(memlane, count):
    chance, waits = random.Random(1), []
    for number in range(count):
        text = sentence(chance)
        await memlane.record("live", [{"id": number, "role": "user", "text": text}])
        started = time.perf_counter()
        found = await memlane.recall(text, wait=10)
        waits.append((time.perf_counter() - started) * 1000)
        assert found.complete and text in [hit.text for hit in found.hits]
    return waits


async def main(turns):
    results = Results()
    with fresh_stack() as stack:
        async with await stack.connect() as memlane:
            await fill(memlane, 1000, seed=2)
            await stack.settled()
            waits = await write_to_recall(memlane, 300)
            results.add("Acknowledged turn to recallable by meaning", spread(waits), "p95 < 50 ms")
            await fill(memlane.using("large"), turns, distinct=2000)
            status = await stack.settled()
            seconds = await timed(memlane.using("ALL").rebuild()) / 1000
            rate = f"{status.turns / seconds:,.0f} turns/s"
            results.add(f"Replay of {status.turns:,} embedded turns", rate, "≥ 10,000")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    asyncio.run(main(parser.parse_args().turns))
