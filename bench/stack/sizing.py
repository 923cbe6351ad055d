"""What a turn and a space cost, from which docs/operations.md works out its sizes."""

import argparse
import asyncio

from bench.support import Results, fill, fresh_stack, resident_mb
from memlane_cli.stack import process_list
from tests.support.stack import CORE


def measure(stack):
    def files(pattern):
        return [file.stat() for file in stack.home.path.glob(pattern) if file.is_file()]

    lance = files("projections/*/lance/**/*")
    return {
        "log bytes": sum(file.st_size for file in files("log/**/*")),
        "DuckDB bytes": sum(file.st_size for file in files("projections/*/duckdb/**/*")),
        "Lance bytes": sum(file.st_blocks * 512 for file in lance),
        "Lance files": len(lance),
        "ingest CPU ms": cpu_ms(stack),
        "server RAM bytes": resident_mb(stack.processes(process_list.SERVER)) * 2**20,
        "recall RAM bytes": resident_mb(stack.processes("recall")) * 2**20,
    }


def cpu_ms(stack):
    return sum(sum(process.cpu_times()[:2]) for process in stack.processes("ingest")) * 1000


async def add(stack, prefix, spaces, turns):
    async with await stack.connect() as memlane:
        clients = [memlane.using(f"{prefix}{number}") for number in range(spaces)]
        for client in clients:
            await fill(client, turns, seed=client.space, thread_turns=2)
        await stack.settled(seconds=3600)
        await asyncio.sleep(3)  # turns are copied to Lance a little later
        for client in clients:
            await client.recall("coffee")
    return measure(stack)


async def run(stack, asked, results):
    empty = await add(stack, "warm", 1, 200)
    small = await add(stack, "small", asked.spaces, 2)
    large = await add(stack, "large", 4, asked.turns // 4)
    for name in empty:
        each_space = (small[name] - empty[name]) / asked.spaces
        each_turn = (large[name] - small[name]) / asked.turns
        results.add(name, f"{each_space:.0f} a space of two turns, {each_turn:.1f} a turn")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spaces", type=int, default=300)
    parser.add_argument("--turns", type=int, default=10_000)
    asked, results = parser.parse_args(), Results()
    with fresh_stack(CORE) as stack:
        asyncio.run(run(stack, asked, results))
        stack.down()
        # Without its note of progress, ingest checks every space and not only the latest.
        for note in stack.home.path.glob("projections/*/lance/**/progress-*.json"):
            note.unlink()
        ready = cpu_ms(stack.up())
        asyncio.run(stack.settled(seconds=3600))
        results.add(
            "Checking every space's Lance tables",
            f"{(cpu_ms(stack) - ready) / asked.spaces:.0f} CPU ms a space",
        )


if __name__ == "__main__":
    main()
