"""Recall in a large space, among many spaces, after many appends and during an import.

    ./run bench recall_scale --turns 1000000 --only large

The texts are synthetic. So are the large space's vectors; queries are embedded for real.
"""

import argparse
import asyncio
import random
from contextlib import suppress

import numpy as np
import pyarrow as pa

from bench import support
from bench.support import Results, fresh_stack, percentile, spread, timed
from memlane_core.config.settings import Settings
from memlane_core.domain.turns import Embeddable
from memlane_core.index import embedding, vectors
from memlane_core.index.lance import TableUnreadable, open_tables
from memlane_core.index.vectors import Embedded
from memlane_core.index.word_vectors import LANES
from memlane_core.log.stream import Log
from memlane_core.statements.weights import table_key
from tests.support import histories
from tests.support.histories import sentence
from tests.support.stack import CORE, eventually

_CACHE_MB = 32
_WORDS = 15


async def latencies(space, count=200):
    chance = random.Random(1)
    return [await timed(space.recall(sentence(chance, 8))) for _ in range(count)]


async def fill_with_random_vectors(stack, memlane, turns):
    """Ingest is not running yet; when it starts it finds every vector there."""
    log, key = await Log.open(memlane.connection), table_key(embedding.key(Settings()))
    turn_tables, vector_tables = await open_tables(Settings(), stack.home, log.id, key)
    texts, chance = [], np.random.default_rng(0)
    for thread, said in histories.history(turns):
        await memlane.record(thread, said)
        own = (Embeddable.of_turn(turn["role"], None, turn["text"]) for turn in said)
        texts += [(each.digest, len(each.text)) for each in own]
    for start in range(0, turns, 50_000):
        digests, lengths = zip(*texts[start : start + 50_000], strict=True)
        matrix = chance.integers(-127, 128, (len(digests), 1, 384), np.int8)
        words = chance.integers(0, 2**64, (len(digests), _WORDS, LANES), np.uint64)
        spans = ([(0, length)] for length in lengths)
        embedded = list(map(Embedded, spans, matrix, words))
        batch = vectors.to_batch(digests, embedded)
        await vector_tables.append(memlane.space, pa.Table.from_batches([batch]))
    return turn_tables


async def large(results, options):
    name = f"{options.turns:,} turns, synthetic vectors"
    with fresh_stack(("recall",)) as stack:
        async with await stack.connect() as memlane:
            tables = await fill_with_random_vectors(stack, memlane, options.turns)
        stack.down()
        stack.only = CORE
        stack.up()

        async def mirrored():
            await asyncio.sleep(1)
            with suppress(TableUnreadable):  # ingest prunes the version that is being read
                return len(await tables.read("default", ["ordinal"]) or ()) == options.turns

        await eventually(mirrored, 3600)
        await stack.settled(seconds=3600)
        stack.down()
        stack.up()
        async with await stack.connect() as memlane:
            first = await timed(memlane.recall("garden", wait=25))
            results.add(
                f"{name}: first recall after a restart", f"{first:.0f} ms", "2 s at 100,000"
            )
            assert (await memlane.recall("garden", wait=25)).complete
            await stack.settled(seconds=600)
            targets = "p95 25 ms at 100,000; 100 ms at 1,000,000"
            results.add(f"{name}: recall", spread(await latencies(memlane)), targets)
            after = []
            for number in range(40):
                await memlane.record("new", [{"id": number, "role": "user", "text": f"n{number}"}])
                after.append(await timed(memlane.recall("garden music")))
            results.add(f"{name}: recall right after a write", spread(after))
            resident = support.resident_mb(stack.processes("recall"))
            results.add(f"{name}: the recall worker", f"{resident:.0f} MB", "2 GB at 1,000,000")


async def many(results, options):
    with fresh_stack(CORE, recall_cache_mb=_CACHE_MB) as stack:
        async with await stack.connect() as memlane:
            spaces = [memlane.using(f"s{number}") for number in range(options.spaces)]
            for space in spaces:
                await support.fill(space, 20, distinct=2)
            await stack.settled(seconds=3600)
            await spaces[0].recall("garden")
            before = support.resident_mb(stack.processes("recall"))
            times = [await timed(space.recall("garden")) for space in spaces * 2]
            growth = support.resident_mb(stack.processes("recall")) - before
    name = f"{options.spaces:,} spaces in turn, {_CACHE_MB} MB cache"
    results.add(f"{name}: recall, loading included", spread(times))
    results.add(f"{name}: the recall worker grew by", f"{growth:.0f} MB")


async def busy(results, options):
    with fresh_stack(CORE) as stack:
        async with await stack.connect() as memlane:
            await support.fill(memlane, options.appends)
            await stack.settled(seconds=3600)
            before, chance = await latencies(memlane), random.Random(2)
            for number in range(options.appends):
                turn = {"id": number, "role": "user", "text": sentence(chance)}
                await memlane.record(f"live-{number // 40}", [turn])
                if number % 10 == 0:
                    await memlane.recall("garden", wait=0)
            await stack.settled(seconds=3600)
            after = await latencies(memlane)
            ratio = percentile(after, 0.95) / percentile(before, 0.95)
            results.add(f"{options.appends:,} turns: recall", spread(before))
            appended = f"{spread(after)} ({ratio:.2f}x)"
            results.add("After as many one-turn appends again", appended, "p95 at most 2x")

            importing = asyncio.create_task(
                asyncio.to_thread(asyncio.run, _import(stack, 10 * options.appends))
            )
            during = await latencies(memlane, 500)
            await importing
            results.add("While another space imports", spread(during), "p95 50 ms")


async def _import(stack, turns):
    async with await stack.connect("imported") as memlane:
        await support.fill(memlane, turns, seed=3, thread_turns=500)


async def main():
    parts = {part.__name__: part for part in (large, many, busy)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--spaces", type=int, default=2000)
    parser.add_argument("--appends", type=int, default=5000)
    parser.add_argument("--only", choices=parts)
    options, results = parser.parse_args(), Results()
    for name, part in parts.items():
        if options.only in (None, name):
            await part(results, options)


if __name__ == "__main__":
    asyncio.run(main())
