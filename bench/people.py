"""Lists the people whom a sleep finds in some histories, with their sources, for judging.

./run bench people FILE.jsonl.gz bench/data/lives/*.json
"""

import argparse
import asyncio
import json
from pathlib import Path

from bench.sleep import WORKERS, conversations, load
from bench.support import fresh_stack


async def list_people(stack, history, space):
    async with await stack.connect(space) as memlane:
        # An assistant's turns hold no statements, so their openings are enough.
        for turn in history["turns"]:
            turn["text"] = turn["text"][: None if turn["role"] == "user" else 80]
        await load(memlane, history)
        speakers = {turn.get("speaker") for turn in history["turns"] if turn["role"] == "user"}
        if len(speakers) == 2 and None not in speakers:
            await memlane.configure(owner_name=min(speakers))
        await stack.settled(seconds=1800)
        slept = await memlane.sleep()
        print(f"== {history['id']}: {slept.seconds} s", *slept.problems, flush=True)
        for memory in (await memlane.list_memories(limit=1000)).memories:
            print(memory.text, "<-", " | ".join(s.quote[:160] for s in memory.sources), flush=True)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--skip", type=int, default=0, help="histories to skip in each file")
    parser.add_argument("--most", type=int, help="histories to take from each file")
    options = parser.parse_args()
    with fresh_stack(WORKERS) as stack:
        for number, path in enumerate(options.files):
            packed = path.suffix == ".gz"
            found = (
                conversations(path)[options.skip :] if packed else [json.loads(path.read_text())]
            )
            for place, history in enumerate(found[: options.most]):
                await list_people(stack, history, f"people-{number}-{place}")


if __name__ == "__main__":
    asyncio.run(main())
