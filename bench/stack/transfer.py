"""Importing and exporting: ./run bench transfer [--turns N] [--megabytes N]

Everything goes through the command line, start-up included. The large file is a ChatGPT export
whose bulk is tool output, as in real ones.
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import time
from datetime import datetime
from functools import partial
from typing import NamedTuple

from bench.support import Results, fresh_stack, spread, timed
from tests.support.histories import history, sentence
from tests.support.stack import CORE

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Run(NamedTuple):
    report: dict
    seconds: float
    cpu_seconds: float
    megabytes: float

    def rate(self, count, unit):
        cost = f"{self.cpu_seconds:.1f} s of CPU, peak {self.megabytes:.0f} MB"
        return f"{count / self.seconds:,.0f} {unit}/s ({self.seconds:.1f} s, {cost})"


def run(stack, *arguments):
    started, command = time.perf_counter(), stack.command(*arguments, "--json")
    with subprocess.Popen(command, env=stack.environment, stdout=subprocess.PIPE) as child:
        printed = child.stdout.read()
        _, status, used = os.wait4(child.pid, 0)
    assert status == 0
    cpu, peak = used.ru_utime + used.ru_stime, used.ru_maxrss * _RSS_UNIT / 2**20
    return Run(json.loads(printed), time.perf_counter() - started, cpu, peak)


def write_plain(path, turns):
    with path.open("w") as file:
        for thread, said in history(turns):
            file.writelines(json.dumps(turn | {"thread": thread}) + "\n" for turn in said)
    return path


def conversation(thread, said, tool_output):
    mapping, parent = {}, None
    for turn in said:
        at = datetime.fromisoformat(turn["at"]).timestamp()
        for role, text in ((turn["role"], turn["text"]), ("tool", tool_output)):
            content = {"content_type": "text", "parts": [text]}
            message = {"author": {"role": role}, "create_time": at, "content": content}
            mapping[key := f"{turn['id']}-{role}"] = {"parent": parent, "message": message}
            parent = key
    return {"id": thread, "title": thread, "current_node": parent, "mapping": mapping}


def write_chatgpt(path, turns, megabytes):
    chance = random.Random(1)
    size = megabytes * 2**20 // turns
    tool_output = sentence(chance, size // 3 + 1)[:size]
    with path.open("w") as file:
        for number, (thread, said) in enumerate(history(turns, seed=1, thread_turns=10)):
            file.write(
                ("," if number else "[") + json.dumps(conversation(thread, said, tool_output))
            )
        file.write("]")
    return path


def write_vault(folder, notes):
    chance = random.Random(2)
    folder.mkdir()
    for number in range(notes):
        links = " ".join(f"[[Note {chance.randrange(notes)}]]" for _ in range(3))
        body = f"---\ntags: [a, b]\n---\n{sentence(chance, 150)} {links}\n"
        (folder / f"Note {number}.md").write_text(body)
    return folder


async def live_beside(stack, work, space="live"):
    """Times a turn from its publishing to its recall while `work` runs."""
    async with await stack.connect(space) as memlane:

        async def say_and_recall(number):
            text = f"Live turn {number}"
            await memlane.record("live", [{"id": str(number), "role": "user", "text": text}])
            while str(number) not in [hit.id for hit in (await memlane.recall(text)).hits]:
                pass

        await say_and_recall(0)
        running, times = asyncio.create_task(asyncio.to_thread(work)), []
        while not running.done():
            times.append(await timed(say_and_recall(len(times) + 1)))
            await asyncio.sleep(0.1)
        return running.result(), times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--megabytes", type=int, default=1024, help="of the ChatGPT export")
    parser.add_argument("--only-live", metavar="SPACE", help="time live turns there, and stop")
    options = parser.parse_args()
    turns, results = options.turns, Results()
    with fresh_stack(CORE) as stack:
        folder = stack.home.path.parent
        plain = write_plain(folder / "plain.jsonl", turns)
        importing = partial(run, stack, "import", plain)
        done, times = asyncio.run(live_beside(stack, importing, options.only_live or "live"))
        assert done.report["turns"]["imported"] == turns
        results.add(f"Import {turns:,} turns, JSON Lines", done.rate(turns, "turns"), "5,000/s")
        results.add("A live turn, said and recalled meanwhile", spread(times), "p95 200 ms")
        if options.only_live:
            return
        results.add("The same file again", run(stack, "import", plain).rate(turns, "turns"))

        large = write_chatgpt(folder / "conversations.json", turns, options.megabytes)
        done = run(stack, "import", large, "--space", "large")
        assert done.report["turns"]["imported"] == turns
        figure = f"Import {large.stat().st_size / 2**20:,.0f} MB of ChatGPT, 10 turns a thread"
        results.add(figure, done.rate(turns, "turns"), "5,000/s, 300 MB")
        large.unlink()

        notes = turns // 50
        done = run(stack, "import", write_vault(folder / "vault", notes), "--space", "notes")
        results.add(f"Import {notes:,} linked notes", done.rate(notes, "notes"))

        for form in ("jsonl", "parquet", "markdown"):
            done = run(stack, "export", folder / form, "--format", form)
            results.add(f"Export {2 * turns:,} turns as {form}", done.rate(2 * turns, "turns"))
        stack.down()
        with fresh_stack(CORE) as empty:
            done = run(empty, "import", folder / "jsonl")
            results.add("Restore them into an empty home", done.rate(2 * turns, "turns"))


if __name__ == "__main__":
    main()
