"""Steady work for ten minutes, with memory and file counts taken along the way.

Each space keeps only its last two threads, so whatever goes on growing is a leak.
"""

import argparse
import asyncio
import itertools
import random
import time

from bench.support import Results, fresh_stack, resident_mb
from tests.support.chaos import SPACES
from tests.support.histories import sentence

_SAMPLES = 10
_THREAD_TURNS = 100


async def converse(client, chance):
    for number in itertools.count():
        thread = f"t{number // _THREAD_TURNS}"
        await client.record(thread, [{"id": number, "role": "user", "text": sentence(chance)}])
        await client.context(sentence(chance, 8), thread=thread)
        if number % 10 == 9:
            await client.remember(sentence(chance), sources=[{"thread": thread, "id": number}])
        if number % 60 == 59:
            await client.sql("SELECT count(*) FROM turns")
        if number % _THREAD_TURNS == 0 and number >= 2 * _THREAD_TURNS:
            await client.erase(thread=f"t{number // _THREAD_TURNS - 2}")
        await asyncio.sleep(chance.uniform(0, 0.6))


async def run(stack, seconds, results):
    async with await stack.connect() as memlane, asyncio.TaskGroup() as tasks:
        work = [tasks.create_task(converse(memlane.using(s), random.Random(s))) for s in SPACES]
        started, processes = time.monotonic(), stack.processes()
        for _ in range(_SAMPLES):
            await asyncio.sleep(seconds / _SAMPLES)
            each = {name: resident_mb(stack.processes(name)) for name in ("ingest", "recall")}
            results.add(
                f"After {time.monotonic() - started:.0f} s",
                f"{(await memlane.status()).position} events; {resident_mb(processes):.0f} MB "
                f"(ingest {each['ingest']:.0f}, recall {each['recall']:.0f}); "
                f"{sum(path.is_file() for path in stack.home.path.rglob('*'))} files; "
                f"{sum(process.num_fds() for process in processes)} open",
            )
        assert stack.processes() == processes, "a process was restarted"
        for task in work:
            task.cancel()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    seconds = parser.parse_args().seconds
    with fresh_stack(auto_sleep="true") as stack:
        asyncio.run(run(stack, seconds, Results()))


if __name__ == "__main__":
    main()
