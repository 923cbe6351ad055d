"""A real stack in a temporary home, driven as its users drive it. Benchmarks use it too."""

import asyncio
import inspect
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import ClassVar

import psutil

from memlane import Memlane
from memlane.home import Home
from memlane_cli.stack import process_list, workers
from memlane_schemas.subjects import ALL

CORE = ("ingest", "recall")


async def eventually(check, seconds=180):
    """Poll until `check` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while True:
        result = check()
        if inspect.isawaitable(result):
            result = await result
        if result:
            return result
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        await asyncio.sleep(0.05)


async def avoid_midnight(seconds=300):
    """Wait for the next UTC day if this one is nearly over, since token counts then start anew."""
    if (left := 86_400 - time.time() % 86_400) < seconds:
        await asyncio.sleep(left + 1)


async def caught_up(memlane, seconds=120):
    """Wait until the client's space has no work left in ingest, and return its status."""

    async def without_lag():
        status = await memlane.status()
        return None if status.lag else status

    return await eventually(without_lag, seconds)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Stack:
    """`only` names the kinds of worker to start. Other keywords are settings."""

    running: ClassVar = set()

    def __init__(self, path, only=None, **settings):
        self.home = Home(Path(path))
        self.only = only
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("MEMLANE_")}
        self.environment = inherited | {"MEMLANE_HOME": str(path)}
        self.set(**{"auto_sleep": "false"} | settings)

    def set(self, **settings):
        """Takes effect at the next `up`."""
        self.environment |= {f"MEMLANE_{k.upper()}": str(v) for k, v in settings.items()}

    def command(self, *arguments):
        return [sys.executable, "-P", "-m", "memlane_cli", *map(str, arguments)]

    def run(self, *arguments, check=True, input=None, timeout=200):
        done = subprocess.run(
            self.command(*arguments),
            env=self.environment,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def up(self, **scale):
        left_out = {name: 0 for name in workers.NAMES if self.only and name not in self.only}
        self.run("up", "--detach", *(f"--scale={k}={n}" for k, n in (left_out | scale).items()))
        self.running.add(self)
        return self

    def down(self):
        self.running.discard(self)
        self.run("down")

    def __enter__(self):
        return self.up()

    def __exit__(self, *_):
        self.down()

    @property
    def url(self):
        return self.environment.get("MEMLANE_NATS_URL") or self.home.access().nats_url()

    async def connect(self, space="default", **options):
        return await Memlane.connect(self.url, space=space, **options)

    def processes(self, name=None):
        """The living processes of this stack, as psutil sees them."""
        members = (member for member in process_list.read(self.home) if name in (None, member.name))
        return [process for member in members if (process := member.process())]

    def cpu_seconds(self):
        """Of every process so far, including the children that have ended."""
        return sum(sum(process.cpu_times()[:4]) for process in self.processes())

    def diagnostics(self):
        return (self.home.run / "memlane.log").read_text(errors="replace")

    async def settled(self, space=ALL, seconds=120):
        """Wait until everything acknowledged is projected and embedded; return the status."""
        async with await self.connect(space) as memlane:
            return await caught_up(memlane, seconds)
