"""Recall's quality and speed through NATS, beside peers run on the same data in the same minutes.

    ./run bench recall locomo10.json beam.jsonl.gz --chart docs/images/recall.png \
        --peer "lancedb=python peers.py lancedb"

A peer's command is given a file of histories as its last argument, and prints a JSON line with
`recall@10`, `search_p50_ms` and `ingest_turns_per_s`.
"""

import argparse
import asyncio
import gzip
import json
import shlex
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from bench import conversations
from bench.support import Results, fresh_stack, percentile, spread
from bench.unrelated import MESSAGES
from tests.support.stack import CORE, eventually
from training.ranker import corpus

_BUDGETS = (1000, 4000)


def space_of(source, number):
    return f"{source}-{number}".lower()


async def ingest(memlane, source, histories):
    """Turns a second, from the first publish until recall says that every space is complete."""
    spaces = [memlane.using(space_of(source, n)) for n in range(len(histories))]
    started = time.perf_counter()
    for space, history in zip(spaces, histories, strict=True):
        for thread, title, turns in corpus.threads(history):
            await space.record(thread, turns, title=title)
    for space in spaces:

        async def complete(space=space):
            return (await space.recall("anything", wait=25)).complete

        await eventually(complete, 3600)
    return sum(len(history["turns"]) for history in histories) / (time.perf_counter() - started)


def questions(memlane, source, histories):
    for number, history in enumerate(histories):
        for question in history["questions"]:
            yield memlane.using(space_of(source, number)), question


async def ask(asked):
    """Each question's kind, recall@10 and milliseconds."""
    answers = []
    for space, question in asked:
        started = time.perf_counter()
        found = await space.recall(question["text"], wait=25)
        taken = (time.perf_counter() - started) * 1000
        share = conversations.share_found(question, [hit.id for hit in found.hits])
        answers.append((question["kind"], share, taken))
    return answers


async def contexts(asked):
    """For each budget: the share of the evidence among the hits, and whether there were any."""
    found = defaultdict(list)
    for space, question in asked:
        for budget in _BUDGETS:
            given = await space.context(question["text"], budget=budget, wait=25)
            share = conversations.share_found(question, [hit.id for hit in given.hits])
            found[budget].append((share, bool(given.hits)))
    return found


async def intrusions(memlane, source, histories):
    spaces = [memlane.using(space_of(source, n)) for n in range(len(histories))]
    return fmean(
        [bool((await s.context(text, blocks=False)).hits) for s in spaces for text in MESSAGES]
    )


def run_peer(command, histories):
    with tempfile.TemporaryDirectory() as folder:
        with gzip.open(path := Path(folder) / "data.jsonl.gz", "wt", encoding="utf-8") as file:
            file.writelines(json.dumps(history) + "\n" for history in histories)
        done = subprocess.run([*shlex.split(command), path], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


async def measure_speed(stack, results, source, histories, peers):
    """Returns each system's recall@10 and median milliseconds."""
    async with await stack.connect() as memlane:
        rate = await ingest(memlane, source, histories)
        await stack.settled()
        answers = await ask(questions(memlane, source, histories))
    times = [taken for _, _, taken in answers]
    points = {"Memlane": (fmean(share for _, share, _ in answers), percentile(times, 0.5))}
    results.add(f"{source}: **recall@10**", f"{points['Memlane'][0]:.3f}")
    results.add(f"{source}: recall", spread(times))
    results.add(f"{source}: ingest to fully searchable", f"{rate:.0f} turns/s")
    for name, command in peers:
        peer = await asyncio.to_thread(run_peer, command, histories)
        found, taken, its_rate = (
            peer[key] for key in ("recall@10", "search_p50_ms", "ingest_turns_per_s")
        )
        points[name] = (found, taken)
        figures = f"recall@10 {found:.3f}, p50 {taken:.1f} ms, {its_rate:.0f} turns/s"
        lead = f"recall {taken / points['Memlane'][1]:.1f}x, ingest {rate / its_rate:.1f}x"
        results.add(f"{source}: {name}", figures)
        results.add(f"{source}: Memlane's speed over {name}", lead)
    return points


async def measure_quality(stack, results, data):
    answers, budgets = {}, {}
    async with await stack.connect() as memlane:
        for source, histories in data.items():
            asked = list(questions(memlane, source, histories))
            answers[source], budgets[source] = await ask(asked), await contexts(asked)
    for source, histories in data.items():
        for kind in sorted({kind for kind, _, _ in answers[source]}):
            shares = [share for own, share, _ in answers[source] if own == kind]
            results.add(f"{source}: {kind} ({len(shares)})", f"{fmean(shares):.3f}")
        for budget, found in budgets[source].items():
            inside = fmean(share for share, _ in found)
            results.add(f"{source}: evidence in a context of {budget} tokens", f"{inside:.3f}")
        refused = 1 - fmean(given for _, given in found)
        results.add(f"{source}: questions that the floor gives no hits", f"{refused:.1%}")
        async with await stack.connect() as memlane:
            passed = await intrusions(memlane, source, histories)
        results.add(f"{source}: unrelated messages that it gives hits", f"{passed:.1%}")


def draw(points, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.2 * len(points), 3.4), layout="constrained")
    for number, (source, systems) in enumerate(points.items(), 1):
        axes = figure.add_subplot(1, len(points), number, title=source, xscale="log", ylim=(0.4, 1))
        for name, (found, taken) in systems.items():
            axes.scatter(taken, found, s=70, color="#0b7285" if name == "Memlane" else "#868e96")
            axes.annotate(name, (taken, found), (0, 8), textcoords="offset points", ha="center")
        axes.set(xlabel="median search, ms", ylabel="recall@10", xlim=(1, 500))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=150)


async def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--histories", type=int, help="use only the first N of each file")
    parser.add_argument("--speed", action="store_true", help="leave out the kinds and `context`")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--chart", type=Path, help="draw recall against latency here")
    options = parser.parse_args()
    data = {
        conversations.label(path): conversations.read(path)[: options.histories]
        for path in options.files
    }
    peers = [given.split("=", 1) for given in options.peer]

    results = Results()
    with fresh_stack(CORE) as stack:
        points = {
            source: await measure_speed(stack, results, source, histories, peers)
            for source, histories in data.items()
        }
        if not options.speed:
            await measure_quality(stack, results, data)
    if options.chart:
        draw(points, options.chart)


if __name__ == "__main__":
    asyncio.run(main())
