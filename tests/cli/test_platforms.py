"""Other systems, simulated on this one."""

import asyncio
import fcntl
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from memlane import MemlaneError
from memlane_cli.main import main
from memlane_core.runtime import platform
from tests.support.stack import eventually
from tests.support.turns import turns

AS_MACOS = Path(__file__).parents[1] / "support" / "as_macos"


async def test_a_stack_on_macos_answers_sql_within_its_limit_and_leaves_nothing(own_stack):
    stack = own_stack(only=("ingest",), sql_memory_mb=300)
    stack.environment["PYTHONPATH"] = str(AS_MACOS)
    stack.up()
    [ingest] = stack.processes("ingest")
    assert "memlane_cli.stack.workers" in ingest.cmdline()
    assert platform.is_mac() or ingest.rlimit(psutil.RLIMIT_NOFILE)[0] > 256

    async with await stack.connect() as memlane:
        await memlane.record("t", turns("I keep bees."))
        with pytest.raises(MemlaneError, match="memory limit"):
            await memlane.sql("SELECT length(reverse(repeat('ab', 400_000_000)))")
        assert (await memlane.sql("SELECT text FROM turns")).rows == ({"text": "I keep bees."},)

    stack.processes("supervisor")[0].kill()
    await eventually(lambda: not stack.processes("ingest"))
    assert stack.processes("nats-server")
    stack.down()
    assert not stack.processes()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks its workers.")
async def test_a_stack_on_linux_forks_its_workers_and_goes_on_after_a_suspension(own_stack):
    stack = own_stack().up()
    [supervisor], before = stack.processes("supervisor"), stack.processes()
    assert {tuple(p.cmdline()) for p in stack.processes("ingest") + stack.processes("recall")} == {
        tuple(supervisor.cmdline())
    }

    for process in before:
        process.suspend()
    await asyncio.sleep(10)  # Every lease runs out.
    for process in before:
        process.resume()

    async with await stack.connect() as memlane:
        await memlane.remember("Woke up and kept bees")
        assert (await memlane.recall("bees", wait=25)).hits


def test_on_macos_a_file_is_flushed_from_the_drive_where_the_volume_can(monkeypatch):
    calls = []

    def control(descriptor, command):
        calls.append((descriptor, command))
        if descriptor == 8:
            raise OSError("not supported")

    monkeypatch.setattr(platform, "SYSTEM", "darwin")
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", calls.append)
    platform.sync_to_disk(7)
    platform.sync_to_disk(8)

    assert calls == [(7, 51), (8, 51), 8]


def test_on_windows_a_command_points_to_wsl2(monkeypatch):
    monkeypatch.setattr(platform, "SYSTEM", "win32")
    monkeypatch.setattr(sys, "argv", ["memlane", "up"])

    with pytest.raises(SystemExit, match="WSL2"):
        main()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux releases them.")
def test_libraries_go_on_working_after_their_pages_are_released():
    program = """import duckdb
from memlane_core.runtime import platform
database = duckdb.connect()
before = platform.mapped_bytes()
platform.release_library_pages()
print(platform.mapped_bytes() < before - 2**20, database.sql("SELECT 6 * 7").fetchall())"""

    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True [(42,)]\n"
