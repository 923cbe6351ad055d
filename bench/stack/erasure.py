"""How long an erasure takes in a large space."""

import argparse
import asyncio
import random
import time

from bench.support import Results, fill, fresh_stack
from tests.support.histories import sentence
from tests.support.remains import holding
from tests.support.stack import CORE

_PLANTED = "zq7f3a91c2"


async def run(stack, asked, results):
    chance = random.Random(1)
    async with await stack.connect() as memlane:
        await fill(memlane, asked.turns, thread_turns=asked.packed, distinct=asked.distinct)
        for number in range(asked.messages):
            turn = {"id": number, "role": "user", "text": f"{sentence(chance)} {_PLANTED}"}
            await memlane.record("secret", [turn])
            if number % 20 == 0:
                await memlane.remember(turn["text"], sources=[{"thread": "secret", "id": number}])
        await fill(memlane.using("other"), asked.turns // 10, distinct=100)
        await stack.settled(seconds=3600)
        await memlane.recall("coffee", wait=20)
        assert holding(stack.home.log, _PLANTED)

        steps, workers = {}, stack.processes()
        memlane.progress = lambda step, *_: steps.update({step: steps.get(step, 0) + 0.25})
        before, started = sum(sum(p.cpu_times()[:2]) for p in workers), time.monotonic()
        await memlane.erase(thread="secret")
        seconds = time.monotonic() - started
        spent = sum(sum(p.cpu_times()[:2]) for p in workers) - before
        name = f"Erase a thread of {asked.messages} messages among {asked.turns} turns"
        results.add(name, f"{seconds:.1f} s ({spent:.1f} s of CPU)", "under 10 s")
        for step, share in steps.items():
            results.add(f"of which: {step.lower()}", f"about {share} s")
        assert holding(stack.home.path, _PLANTED) == []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--packed", type=int, default=50, help="turns in each other message")
    parser.add_argument("--messages", type=int, default=200)
    parser.add_argument("--distinct", type=int, default=5000, help="texts to embed; 0 for all")
    asked = parser.parse_args()
    with fresh_stack(CORE) as stack:
        asyncio.run(run(stack, asked, Results()))


if __name__ == "__main__":
    main()
