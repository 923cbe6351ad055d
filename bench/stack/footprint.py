"""What the whole stack costs on a laptop: memory at rest, start time, and a command's time."""

import argparse
import asyncio
import statistics
import time
from collections import Counter

from bench.support import Results, fresh_stack
from tests.support.turns import turns

_REST_SECONDS = 45


def resting_mb(stack):
    """Return the stack's PSS as it would be on a machine where nothing else maps its files.

    That is its share of anonymous memory, plus each file's pages in the process that holds most.
    """
    [supervisor] = stack.processes("supervisor")
    anonymous, files = 0, Counter()
    for process in (supervisor, *supervisor.children(recursive=True)):
        with open(f"/proc/{process.pid}/smaps_rollup") as rollup:
            anonymous += next(int(line.split()[1]) for line in rollup if "Pss_Anon" in line) << 10
        files |= {m.path: m.rss - m.anonymous for m in process.memory_maps()}
    return (anonymous + files.total()) / 1e6


def _seconds(work, runs, before=lambda: None):
    times = []
    for _ in range(runs):
        before()
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


async def main(runs):
    results = Results()
    with fresh_stack(None) as stack:
        async with await stack.connect() as memlane:
            for day in range(100):
                said = (f"I walked {day} km along the river today.", "That is a long way.")
                await memlane.record(f"day-{day}", turns(*said))
        await stack.settled()
        seconds = _seconds(lambda: stack.run("recall", "river"), 3 * runs)
        results.add("`memlane recall`", f"{1000 * seconds:.0f} ms", "< 200 ms")
        await asyncio.sleep(_REST_SECONDS)
        results.add("Memory at rest", f"{resting_mb(stack):.0f} MB", "< 400 MB")
        stack.run("sleep")
        await asyncio.sleep(_REST_SECONDS)
        results.add("Memory at rest after a sleep", f"{resting_mb(stack):.0f} MB", "< 400 MB")
        results.add("Warm `up`", f"{_seconds(stack.up, runs, stack.down):.2f} s", "< 2 s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    asyncio.run(main(**vars(parser.parse_args())))
