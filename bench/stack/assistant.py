"""The assistant's overhead: from sending a message until the model is asked, and until the
first word and the whole answer are back. The model is a scripted server that answers at once."""

import argparse
import asyncio
import random
import time

from bench.support import Results, fill, fresh_stack, resident_mb, spread, timed
from memlane_core.llm.litellm_loader import import_litellm
from tests.support.histories import sentence
from tests.support.model_server import MODEL, ModelServer


async def converse(memlane, model, messages, thread, chance):
    """Milliseconds until each of the three moments. Turns that compact the thread are left out."""
    asked, heard, figures = [], [], []

    def answer(request):
        asked.append(time.perf_counter())
        return sentence(chance, 40)

    model.answer = answer
    memlane.listener = lambda piece: heard.append(time.perf_counter())
    for _ in range(messages):
        asked.clear()
        heard.clear()
        started = time.perf_counter()
        await memlane.chat(sentence(chance), thread=thread)
        if len(asked) == 1:
            figures.append(
                [(t - started) * 1000 for t in (asked[0], heard[0], time.perf_counter())]
            )
        await asyncio.sleep(0.1)  # a person pauses, and the last answer is embedded meanwhile
    return zip(*figures, strict=True)


async def litellm_alone(model, messages):
    """The assistant's last request again, with no assistant in between."""
    litellm, request, figures = import_litellm(), model.requests[-1], []
    model.answer = lambda _: figures.append((time.perf_counter() - started) * 1000) or "OK."
    same = {name: request[name] for name in ("messages", "tools", "stream")}
    for _ in range(messages):
        started = time.perf_counter()
        async for _ in await litellm.acompletion(MODEL, api_base=model.url, api_key="x", **same):
            pass
    return figures[1:]


async def measure(stack, model, options):
    results, chance = Results(), random.Random(1)
    [worker] = stack.processes("assistant")
    results.add("Assistant's memory, idle", f"{resident_mb([worker]):.0f} MB")
    async with await stack.connect("warm") as memlane:
        results.add("First answer after a start", f"{await timed(memlane.chat('Hello.')):.0f} ms")
    for turns in (100, options.turns):
        async with await stack.connect(f"turns-{turns}") as memlane:
            await fill(memlane, turns, distinct=min(turns, 2_000))
            for _ in range(min(turns // 10, 200)):
                await memlane.remember(sentence(chance))
            await memlane.edit_block("human", text=sentence(chance, 150))
            await stack.settled()
            cpu = sum(worker.cpu_times()[:2])
            before, first, whole = await converse(memlane, model, options.messages, "t", chance)
            cpu = (sum(worker.cpu_times()[:2]) - cpu) * 1000 / options.messages
        results.add(f"Until the model is asked, {turns:,} turns", spread(before), "under 30 ms")
        results.add("Until the first word", spread(first))
        results.add("Until a 40-word answer is recorded", spread(whole))
        results.add("Assistant's CPU time a message", f"{cpu:.0f} ms")
    results.add("litellm alone, until the model is asked", spread(await litellm_alone(model, 30)))
    results.add("Assistant's memory, after use", f"{resident_mb([worker]):.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=20_000, help="in the larger history")
    parser.add_argument("--messages", type=int, default=100, help="sent in one thread")
    options = parser.parse_args()
    only = ("ingest", "recall", "assistant")
    with ModelServer() as model, fresh_stack(only, **model.settings) as stack:
        asyncio.run(measure(stack, model, options))


if __name__ == "__main__":
    main()
