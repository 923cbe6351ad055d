"""What the benchmarks share: synthetic histories, timing, and the table of results."""

import itertools
import platform
import random
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from tests.support.stack import Stack

_COMMON = """the I to and a you it of that we in is for my was on with have but so this not about
just think going really time today back work good know need want new last week home next make plan
call friend trip dinner project meeting doctor garden music server budget train book school coffee
weekend morning family holiday report deploy kitchen running flight birthday camera lesson invoice
weather market recipe bicycle concert hospital library mountain password printer ticket""".split()
_SYLLABLES = "ka lo mi ra ten vor sul ne di pa gro fen tu shi bel mar".split()
VOCABULARY = _COMMON + [
    "".join(parts) for size in (2, 3) for parts in itertools.product(_SYLLABLES, repeat=size)
]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def sentence(chance, words=None):
    """Zipf-distributed words, some 20 by default. It means nothing: use it for speed only."""
    chosen = chance.choices(VOCABULARY, cum_weights=_ZIPF, k=words or chance.randint(8, 32))
    return " ".join(chosen).capitalize() + "."


def history(turns, seed=0, thread_turns=50, distinct=None):
    """Yields (thread, turns). `distinct` bounds how many texts there are to embed."""
    chance, start = random.Random(seed), datetime(2024, 1, 1, tzinfo=UTC)
    texts = [sentence(chance) for _ in range(distinct or 0)]
    for first in range(0, turns, thread_turns):
        yield (
            f"thread-{first // thread_turns}",
            [
                {
                    "id": str(number - first),
                    "role": ("user", "assistant")[number % 2],
                    "at": (start + timedelta(minutes=9 * first + number)).isoformat(),
                    "text": chance.choice(texts) if texts else sentence(chance),
                }
                for number in range(first, min(first + thread_turns, turns))
            ],
        )


async def fill(memlane, turns, **shape):
    for thread, said in history(turns, **shape):
        await memlane.record(thread, said)


@contextmanager
def fresh_stack(only=None, **settings):
    with (
        tempfile.TemporaryDirectory(prefix="memlane-bench-") as folder,
        Stack(Path(folder) / "home", only, **settings) as stack,
    ):
        yield stack


async def timed(awaitable):
    """In milliseconds."""
    started = time.perf_counter()
    await awaitable
    return (time.perf_counter() - started) * 1000


def percentile(values, share):
    return sorted(values)[min(int(share * len(values)), len(values) - 1)]


def spread(milliseconds):
    return (
        f"p50 {percentile(milliseconds, 0.5):.1f} ms, p95 {percentile(milliseconds, 0.95):.1f} ms"
    )


def resident_mb(processes):
    return sum(process.memory_info().rss for process in processes) / 2**20


def proportional_mb(processes):
    """Counts a shared page once, where resident sizes count it in each. Linux only."""
    return sum(process.memory_full_info().pss for process in processes) / 2**20


def describe_machine():
    size = f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB"
    load = f"load {psutil.getloadavg()[0]:.1f}"
    return f"{size}, {platform.machine()}, Python {platform.python_version()}, {load}"


class Results:
    """Prints each row as it comes, as Markdown."""

    def __init__(self):
        print(describe_machine(), end="\n\n")
        print("| Figure | Measured | Target |\n| --- | --- | --- |", flush=True)

    def add(self, figure, measured, target=""):
        print(f"| {figure} | {measured} | {target} |", flush=True)
