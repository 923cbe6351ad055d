"""What the benchmarks share: stacks, timing, and the table of results."""

import platform
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.histories import history
from tests.support.stack import Stack


async def fill(memlane, turns, **shape):
    for thread, said in history(turns, **shape):
        await memlane.record(thread, said)


@contextmanager
def fresh_stack(only=None, replicas=None, **settings):
    """`replicas` gives the number of workers of each kind that should not have just one."""
    with tempfile.TemporaryDirectory(prefix="memlane-bench-") as folder:
        stack = Stack(Path(folder) / "home", only, **settings)
        try:
            yield stack.up(**replicas or {})
        finally:
            stack.down()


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
