"""How often `context` holds what should shape an answer, on invented lives: ./run bench lives

Each file in bench/data/lives is a year of one person's chats with questions, written and labelled
by a language model that saw none of the training examples. A context is right when it matches all
of a question's `needs` and none of its `never`. The lives in bench/data/held-out-lives are for
checking the result only.
"""

import argparse
import asyncio
import json
import re
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from statistics import fmean

from bench.support import Results, fresh_stack
from tests.support.stack import CORE

LIVES = Path(__file__).with_name("data") / "lives"


async def record(memlane, turns):
    for thread, own in groupby(turns, lambda turn: turn["thread"]):
        await memlane.record(thread, [{k: v for k, v in t.items() if k != "thread"} for t in own])


async def ask(memlane, question, now, budget):
    before = zip(("user", "assistant"), question["before"], strict=False)
    turns = [{"id": role, "role": role, "at": now, "text": text} for role, text in before]
    await memlane.record("live", turns)
    given = await memlane.context(question["text"], budget=budget, now=now, thread="live", wait=25)
    if turns:
        await memlane.erase(thread="live")
    return given


async def measure(stack, folder, budget):
    right, false, unrelated = defaultdict(list), [], []
    for path in sorted(folder.glob("*.json")):
        life = json.loads(path.read_text("utf-8"))
        async with await stack.connect(path.stem) as memlane:
            await record(memlane, life["turns"])
            await stack.settled(path.stem)
            for question in life["questions"]:
                given = await ask(memlane, question, life["now"], budget)
                if question["kind"] == "unrelated":
                    unrelated.append(given.tokens)
                    continue
                needs, never = (
                    [re.search(pattern, given.text, re.IGNORECASE) for pattern in question[part]]
                    for part in ("needs", "never")
                )
                false.append(any(never))
                for kind in ("all", question["kind"]):
                    right[kind].append(all(needs) and not any(never))
    results = Results()
    for kind, own in right.items():
        results.add(f"Right: {kind} ({len(own)} questions)", f"{fmean(own):.3f}")
    results.add("Contexts with a false claim", f"{fmean(false):.3f}")
    results.add("Most tokens for an unrelated request", max(unrelated), 150)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=LIVES)
    parser.add_argument("--budget", type=int, default=600)
    asked = parser.parse_args()
    with fresh_stack(CORE) as stack:
        asyncio.run(measure(stack, asked.folder, asked.budget))


if __name__ == "__main__":
    main()
