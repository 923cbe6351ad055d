"""Sleep without a model: its time and memory, and what it does to recall.

./run bench sleep [--turns 100000] [--data FILE.jsonl.gz ...]
"""

import argparse
import asyncio
import gzip
import json
import random
import time
from contextlib import suppress
from itertools import groupby
from statistics import fmean

import psutil

from bench.support import Results, fresh_stack, resident_mb
from tests.support.histories import VOCABULARY, history, sentence

WORKERS = ("ingest", "recall", "consolidate", "scheduler")


def themed_texts(count, seed):
    """Texts on a few hundred subjects, with names, so that a sleep has its full work to do."""
    chance = random.Random(seed)
    people = [word.capitalize() for word in VOCABULARY[400:700]]
    themes = [chance.sample(VOCABULARY[30:400], 5) for _ in range(200)]
    return [
        [
            f"My friend {chance.choice(people)} likes the {' '.join(chance.sample(theme, 5))}. "
            + sentence(chance, 8)
            for _ in range(count // len(themes) + 1)
        ]
        for theme in themes
    ]


async def fill(memlane, turns, distinct, seed):
    chance, themes = random.Random(seed), themed_texts(distinct, seed)
    for thread, said in history(turns, seed, distinct=1):
        texts = [text for theme in chance.sample(themes, 3) for text in theme]
        await memlane.record(f"{seed}-{thread}", [t | {"text": chance.choice(texts)} for t in said])


async def measured_sleep(stack, memlane):
    """CPU time is the whole stack's. Memory is the peak of the worker with its child."""
    [worker] = stack.processes("consolidate")
    before, started, peak = stack.cpu_seconds(), time.perf_counter(), 0
    sleeping = asyncio.ensure_future(memlane.sleep())
    while not (await asyncio.wait([sleeping], timeout=0.1))[0]:
        with suppress(psutil.Error):
            peak = max(peak, resident_mb([worker, *worker.children()]))
    slept, cpu = sleeping.result(), stack.cpu_seconds() - before
    wrote = f"{slept.entities} people, {slept.links} links"
    wrote += f", {slept.cooled} cooled" if slept.cooled else ""
    return f"{time.perf_counter() - started:.1f} s ({cpu:.1f} s CPU), {peak:.0f} MB; {wrote}"


async def speed(stack, results, turns, distinct):
    async with await stack.connect("speed") as memlane:

        async def sleep_over(count, seed, figure, target=""):
            if count:
                await fill(memlane, count, min(distinct, count), seed)
            await stack.settled(seconds=7200)
            results.add(figure, await measured_sleep(stack, memlane), target)

        await sleep_over(turns, 0, f"Sleep over {turns:,} turns", "100,000 in 60 s and 1.5 GB")
        await sleep_over(0, 0, "Again, with nothing new")
        await sleep_over(turns // 100, 1, f"Again, with {turns // 100:,} new", "in proportion")
        await memlane.configure(hot_turns=turns // 2)
        await sleep_over(0, 0, "Again, cooling half")
    for name in ("consolidate", "scheduler"):
        results.add(f"Idle {name}", f"{resident_mb(stack.processes(name)):.0f} MB")


def conversations(path, most=None):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines][:most]


async def load(memlane, conversation):
    for thread, said in groupby(conversation["turns"], key=lambda turn: turn["thread"]):
        await memlane.record(thread, [{k: v for k, v in t.items() if k != "thread"} for t in said])


async def recall_at_ten(memlane, conversation):
    """For each question with evidence. A memory among the ten takes a place and earns nothing."""
    shares, now = [], max(turn["at"] for turn in conversation["turns"])
    for question in conversation["questions"]:
        if evidence := set(question["evidence"]):
            hits = (await memlane.recall(question["text"], now=now, wait=25)).hits
            shares.append(len(evidence & {hit.id for hit in hits}) / len(evidence))
    return shares


async def quality(stack, results, path, most):
    before, slept, cooled = [], [], []
    for number, conversation in enumerate(conversations(path, most)):
        async with await stack.connect(f"q{time.time_ns()}-{number}") as memlane:
            await load(memlane, conversation)
            await stack.settled(seconds=1800)
            before += await recall_at_ten(memlane, conversation)
            await memlane.sleep()
            slept += await recall_at_ten(memlane, conversation)
            await memlane.configure(hot_turns=len(conversation["turns"]) // 2)
            await memlane.sleep()
            cooled += await recall_at_ten(memlane, conversation)
    name = f"recall@10, {path.rpartition('/')[2]}, {len(before)} questions"
    results.add(f"{name}: before and after a sleep", f"{fmean(before):.3f}, {fmean(slept):.3f}")
    drop = fmean(before) - fmean(cooled)
    results.add(f"{name}: half cold", f"{fmean(cooled):.3f} (drop {drop:.3f})", "drop 0.015")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000, help="0 skips the timing")
    parser.add_argument("--distinct", type=int, default=10_000, help="texts to embed first")
    parser.add_argument("--data", nargs="*", default=[], help="conversations with questions")
    parser.add_argument("--conversations", type=int, help="only the first few of each file")
    options, results = parser.parse_args(), Results()
    with fresh_stack(WORKERS) as stack:
        if options.turns:
            await speed(stack, results, options.turns, options.distinct)
        for path in options.data:
            await quality(stack, results, path, options.conversations)


if __name__ == "__main__":
    asyncio.run(main())
