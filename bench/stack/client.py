"""Times what a product uses: the import, `add`, filters, `also`, and the proxy's protocols."""

import argparse
import asyncio
import itertools
import json
import random
import subprocess
import sys
import time

import aiohttp

from bench.support import Results, fresh_stack, percentile, spread
from memlane import SyncMemlane
from tests.support.gateway import new_key
from tests.support.histories import history, sentence
from tests.support.model_server import ModelServer
from tests.support.stack import CORE

chance = random.Random(0)
_IMPORT = """import time
started = time.perf_counter()
from memlane import SyncMemlane
print(time.perf_counter() - started)"""


def milliseconds(work, *values, **fields):
    started = time.perf_counter()
    work(*values, **fields)
    return (time.perf_counter() - started) * 1000


def filters(results, memlane, count):
    """The cases take turns, so that each meets a ranking cache that another has just used."""
    cases = {
        "no filter": dict,
        "a ticket": lambda: {"filter": {"metadata": {"ticket": chance.randrange(100)}}},
        "a tag on half": lambda: {"filter": {"tags": ["mail"]}},
        "a role": lambda: {"filter": {"role": "user"}},
        "a time": lambda: {"filter": {"since": "2024-02-01T00:00:00Z"}},
        "also": lambda: {"also": ["company"]},
    }
    for name in ("recall", "context"):
        operation = getattr(memlane, name)
        alone = [milliseconds(operation, sentence(chance, 8)) for _ in range(count)]
        results.add(f"{name}, unfiltered throughout", spread(alone))
        times = {label: [] for label in cases}
        for _, (label, fields) in itertools.product(range(count), cases.items()):
            times[label].append(milliseconds(operation, sentence(chance, 8), **fields()))
        for label, taken in times.items():
            results.add(f"{name}, {label}", spread(taken), "as fast as unfiltered")


async def first_text(session, url, body):
    started = time.perf_counter()
    async with session.post(url, data=json.dumps(body | {"stream": True})) as reply:
        async for line in reply.content:
            if b"Answer" in line:
                first = (time.perf_counter() - started) * 1000
                await reply.read()
                return first
    raise AssertionError("The answer had no text.")


async def protocols(results, stack, model, count):
    model.answer = lambda _: "Answer."
    async with await stack.connect() as owner:
        headers = {"Authorization": f"Bearer {await new_key(owner, 'agent', 'chat')}"}
    url, fields = stack.home.access().http_url, {"model": "scripted", "max_tokens": 99}
    paths = {"chat/completions": "messages", "messages": "messages", "responses": "input"}
    added = {path: [] for path in paths}
    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
        for _, (path, field) in itertools.product(range(count + 3), paths.items()):
            said = [{"role": "user", "content": sentence(chance)}]
            direct = fields | {"messages": said}
            taken = await first_text(session, f"{url}/v1/{path}", fields | {field: said})
            taken -= await first_text(session, f"{model.url}/chat/completions", direct)
            added[path].append(taken)
            await asyncio.sleep(0.1)
    for path, times in added.items():
        results.add(f"Added to the first token, /v1/{path}", spread(times[3:]), "under 15 ms")


def measure(stack, model, turns, count):
    results = Results()
    imports = [float(subprocess.check_output([sys.executable, "-c", _IMPORT])) for _ in range(9)]
    results.add("Importing the client", f"{percentile(imports, 0.5) * 1000:.0f} ms", "under 200 ms")
    asyncio.run(protocols(results, stack, model, count))
    with SyncMemlane.connect(stack.url) as memlane:

        def add():
            said = [{"role": role, "content": sentence(chance)} for role in ("user", "assistant")]
            memlane.for_user("ada@example.com").add(said)

        results.add("add, one exchange", spread([milliseconds(add) for _ in range(count)]))
        for number, (thread, said) in enumerate(history(turns, thread_turns=500, distinct=1000)):
            labels = {"metadata": {"ticket": number}, "tags": ["mail"] * (number % 2)}
            memlane.record(thread, [turn | labels for turn in said])
        memlane.using("company").add([{"role": "user", "content": sentence(chance)}] * 200)
        asyncio.run(stack.settled(seconds=3600))
        memlane.context("Warm up.", wait=25)
        filters(results, memlane, count)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000, help="in the filtered space")
    parser.add_argument("--count", type=int, default=40, help="calls for each figure")
    options = parser.parse_args()
    with ModelServer() as model, fresh_stack((*CORE, "gateway"), **model.settings) as stack:
        measure(stack, model, options.turns, options.count)


if __name__ == "__main__":
    main()
