"""What a second one-thread replica adds, and how long a shard is without an owner.

Each replica is held to one core of its own, so run this alone.
"""

import argparse
import asyncio
import json
import os
import random
import time
from contextlib import suppress

from bench.support import Results, fill, fresh_stack
from memlane.errors import Unavailable
from memlane_schemas import subjects
from tests.support.chaos import SPACES
from tests.support.histories import sentence
from tests.support.replicas import spread_over
from tests.support.stack import CORE

# Enough that no replica runs out of requests, which the server deals out at random.
_IN_FLIGHT = 64


def pin(stack, name):
    for core, process in enumerate(stack.processes(name)):
        cores = process.cpu_affinity()
        for thread in process.threads():
            os.sched_setaffinity(thread.id, {cores[core % len(cores)]})


async def ingest_rate(stack, replicas, turns):
    """Turns a second, from the first publish until all have vectors."""
    async with await stack.connect(subjects.ALL) as every:
        await spread_over(every, 2, replicas)
        pin(stack, "ingest")
        started = time.monotonic()
        for seed, space in enumerate(SPACES):
            await fill(every.using(space), turns // len(SPACES), seed=seed)
        while (await every.status()).lag:
            await asyncio.sleep(0.25)
        return turns / (time.monotonic() - started)


async def recall_rate(stack, seconds):
    chance, answered = random.Random(1), []
    asked = [
        (subjects.operation("owner", space, "recall"), json.dumps(query).encode())
        for space in SPACES
        for query in ({"query": sentence(chance, 8)} for _ in range(500))
    ]
    pin(stack, "recall")
    async with await stack.connect() as memlane:

        async def ask(until):
            while time.monotonic() < until:
                # Bare requests, since whatever the client takes is missing to the workers.
                reply = await memlane.connection.request(*chance.choice(asked), timeout=30)
                answered.append(reply.data.endswith(b'"complete":true}'))

        for lasting in (2, seconds):  # the first round loads the spaces
            answered.clear()
            until = time.monotonic() + lasting
            await asyncio.gather(*(ask(until) for _ in range(_IN_FLIGHT)))
    assert all(answered)
    return len(answered) / seconds


async def failover(stack, fault):
    """Seconds until every space has taken a command again."""
    async with await stack.connect() as memlane:
        await spread_over(memlane, 2, replicas=2)
        await asyncio.sleep(1)
        victim = stack.processes("ingest")[0]
        getattr(victim, fault)()
        started, done = time.monotonic(), set()

        async def try_once(space):
            with suppress(Unavailable):
                await memlane.using(space).remember(f"After a {fault}.")
                done.add(space)

        tries = []
        while waiting := set(SPACES) - done:
            tries += [asyncio.create_task(try_once(space)) for space in waiting]
            await asyncio.sleep(0.25)
        seconds = time.monotonic() - started
        for each in tries:
            each.cancel()
        if fault == "suspend":
            victim.resume()
        return seconds


def compare(results, what, one, two):
    results.add(what, f"{one:.0f} a second with one, {two:.0f} with two: {two / one:.2f}x", "1.6x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=8000)
    parser.add_argument("--seconds", type=int, default=10)
    asked, results, ingested, recalled = parser.parse_args(), Results(), [], []
    for replicas in (1, 2):
        workers = dict.fromkeys(CORE, replicas)
        with fresh_stack(CORE, workers, shards=2, embedding_threads=1, query_threads=1) as stack:
            ingested.append(asyncio.run(ingest_rate(stack, replicas, asked.turns)))
            recalled.append(asyncio.run(recall_rate(stack, asked.seconds)))
            if replicas == 2:
                compare(results, "Turns ingested and embedded", *ingested)
                compare(results, "Recalls", *recalled)
                for fault, name in (("suspend", "paused"), ("kill", "killed")):
                    seconds = asyncio.run(failover(stack, fault))
                    results.add(f"Failover from a {name} owner", f"{seconds:.1f} s", "15 s")


if __name__ == "__main__":
    main()
