"""What the whole stack costs on a laptop: ./run bench footprint"""

import argparse
import asyncio
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

import httpx

from bench.support import Results, fill, fresh_stack
from tests.support.model_server import ModelServer, Say

# Workers release their free memory and library pages after twenty idle seconds.
_REST_SECONDS = 42


def memory(stack):
    """Describe the stack's PSS as it would be if nothing else on the machine mapped its files.

    That is its anonymous memory, plus each file's pages in the process that holds most of them.
    """
    [supervisor] = stack.processes("supervisor")
    anonymous, files = 0, Counter()
    for process in (supervisor, *supervisor.children(recursive=True)):
        rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text().split()
        anonymous += int(rollup[rollup.index("Pss_Anon:") + 1]) << 10
        files |= {m.path: m.rss - m.anonymous for m in process.memory_maps()}
    total = anonymous + files.total()
    return f"{total >> 20} MB PSS, of which {files.total() >> 20} MB is mapped files"


async def _at_rest(stack):
    before = stack.cpu_seconds()
    await asyncio.sleep(_REST_SECONDS)
    return f"{memory(stack)}; {(stack.cpu_seconds() - before) / _REST_SECONDS:.2%} of a core"


async def _resting_memory(results):
    async def rest(when):
        results.add(when, await _at_rest(stack), "< 400 MB")

    with fresh_stack() as stack:
        async with await stack.connect() as memlane:
            await fill(memlane, 1300, seed=2)
            await stack.settled()
            await memlane.recall("garden")
            await rest("Idle stack, 1,300 turns")
            await memlane.sleep()
            await rest("After a sleep")
        stack.down()
        with ModelServer() as model:
            model.answer = lambda _: Say("It is doing well.")
            stack.set(model="openai/scripted", model_api_base=model.url, model_idle_seconds=5)
            key = stack.up().run("key", "create", "--role", "agent").stdout.strip()
            httpx.post(
                f"{stack.home.access().http_url}/v1/chat/completions",
                json={"model": "memlane", "messages": [{"role": "user", "content": "My garden?"}]},
                headers={"Authorization": f"Bearer {key}"},
                timeout=60,
            ).raise_for_status()
            results.add("With a model, while the proxy is in use", memory(stack))
            async with await stack.connect() as memlane:
                await memlane.chat("How is my garden?")
            await rest("With a model, once the proxy and the assistant are idle")


def _median_seconds(work, runs, before=lambda: None):
    times = []
    for _ in range(runs):
        before()
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


async def _times(results):
    with fresh_stack() as stack:
        async with await stack.connect() as memlane:
            await fill(memlane, 1300, seed=2)
            await stack.settled()
        seconds = _median_seconds(lambda: stack.run("recall", "garden"), 15)
        results.add("`memlane recall`", f"{1000 * seconds:.0f} ms", "< 200 ms")
        results.add("Warm `up`", f"{_median_seconds(stack.up, 5, stack.down):.2f} s", "< 2 s")


async def main(part):
    results = Results()
    if part != "memory":
        await _times(results)
    if part != "times" and sys.platform == "linux":
        await _resting_memory(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("times", "memory"))
    asyncio.run(main(parser.parse_args().part))
