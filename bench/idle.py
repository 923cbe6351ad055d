"""What idle spaces cost. A day lasts two seconds here, so a minute shows a month of upkeep."""

import argparse
import asyncio
from datetime import timedelta

from bench.support import Results, fresh_stack
from memlane import Memlane
from tests.support.stack import eventually

_DAY_SECONDS = 2


async def cpu_during(stack, seconds):
    before = stack.cpu_seconds()
    await asyncio.sleep(seconds)
    return stack.cpu_seconds() - before


async def main(spaces, days):
    workers = ("ingest", "scheduler", "consolidate")
    with fresh_stack(workers, auto_sleep="true", upkeep_seconds=_DAY_SECONDS) as stack:
        async with await stack.connect("ALL") as everything:
            empty = await cpu_during(stack, days * _DAY_SECONDS)
            for number in range(spaces):
                agent = Memlane(everything.connection, f"user-{number}", role="agent")
                await agent.remember("The bees swarmed today.", kind="observation")  # It fades.

            async def runs():
                return (await everything.sql("SELECT space FROM sleeps")).rows

            async def is_at_rest(number):
                [job] = (await everything.using(f"user-{number}").list_jobs("upkeep")).jobs
                is_done = job.last_due and job.last_finished == job.last_due
                return is_done and (not job.next_due or job.next_due - job.last_due > timedelta(1))

            async def at_rest():
                await asyncio.sleep(1)
                return all([await is_at_rest(number) for number in range(spaces)])

            await eventually(at_rest, 60 * spaces)
            before = len(await runs())
            idle = await cpu_during(stack, days * _DAY_SECONDS)
            results = Results()
            results.add(f"Runs for {spaces} idle spaces in {days} days", len(await runs()) - before)
            results.add("CPU of the stack, with and without them", f"{idle:.2f} s, {empty:.2f} s")
            each = 1000 * (idle - empty) / spaces / days
            results.add("CPU a space and day", f"{each:.1f} ms", "< 5 ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spaces", type=int, default=20)
    parser.add_argument("--days", type=int, default=30)
    asyncio.run(main(**vars(parser.parse_args())))
