"""Fills the disk under a running stack, frees it again, and checks that nothing was lost.

Give it an empty folder on a small file system of its own, such as a 64 MB tmpfs.
"""

import argparse
import asyncio
import itertools
import shutil
import time
from contextlib import suppress
from pathlib import Path

from bench.support import Results
from memlane.errors import MemlaneError, Unavailable
from memlane_cli.stack import process_list
from tests.support.remains import assert_equal_to_replay, tables_of
from tests.support.stack import CORE, Stack, eventually

_LARGEST_DISK = 1 << 30


def fill(ballast):
    with suppress(OSError), open(ballast, "ab", buffering=0) as file:
        while file.write(bytes(4096)):
            pass


async def run(stack, ballast, kill, results):
    numbers, acknowledged, errors = itertools.count(), set(), {}
    async with await stack.connect() as memlane:

        async def write():
            text = f"Turn {next(numbers)}. " + "Some words. " * 200
            try:
                await memlane.record("t", [{"id": text[:12], "role": "user", "text": text}])
            except Unavailable as error:
                errors[str(error)] = None
                return False
            acknowledged.add(text[:12])
            return True

        for _ in range(50):
            assert await write()
        fill(ballast)
        full = time.monotonic()
        while time.monotonic() - full < 20:
            await write()
            fill(ballast)
            await asyncio.sleep(0.2)
        assert errors, "the disk never got full"
        try:
            errors.update(dict.fromkeys((await memlane.status()).problems))
        except MemlaneError as error:
            errors[str(error)] = None
        for process in stack.processes(process_list.SERVER) if kill else ():
            process.kill()
        await asyncio.sleep(5)
        ballast.unlink()
        freed = time.monotonic()
        await eventually(write)

        async def healed():
            with suppress(Unavailable):
                status = await memlane.status()
                return not status.lag and not status.problems

        await eventually(healed)
        results.add("Working again after room was made", f"{time.monotonic() - freed:.1f} s")
        stored = {row["id"] for row in (await memlane.sql("SELECT id FROM turns")).rows}
        results.add("Acknowledged writes lost", len(acknowledged - stored), 0)
        assert acknowledged <= stored
        assert (await memlane.recall("some words", wait=20)).complete
        before = tables_of((await memlane.snapshot()).path)
    stack.down()
    async with await stack.up().connect() as memlane:
        assert await assert_equal_to_replay(memlane) == before
    for error in errors:
        results.add("Said meanwhile", error)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kill", action="store_true", help="the server, while the disk is full")
    asked = parser.parse_args()
    folder = asked.folder
    if shutil.disk_usage(folder).total > _LARGEST_DISK or any(folder.iterdir()):
        parser.error("the folder must be empty, on a file system of at most 1 GB")
    with Stack(folder / "home", CORE) as stack:
        asyncio.run(run(stack, folder / "ballast", asked.kill, Results()))


if __name__ == "__main__":
    main()
