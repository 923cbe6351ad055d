"""The supervisor's processes: their deaths, their locks and their diagnostics."""

import os
import shutil
import signal
import time

import psutil
import pytest

from memlane.errors import MemlaneError
from memlane.home import Home
from memlane_cli.stack import control, diagnostics_file, process_list
from memlane_cli.stack.server_watch import ServerWatch
from memlane_cli.stack.supervisor import SupervisedProcess
from memlane_core.runtime import platform


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "can_fork", lambda: False)
    (made := Home(tmp_path / "home")).create()
    return made


@pytest.fixture
def sleeper(home):
    child = SupervisedProcess(process_list.SUPERVISOR, ["/bin/sleep", "100"])
    child.start(home)
    process_list.write(home, [child.member])
    yield child
    child.member.send_signal(signal.SIGKILL)
    child.reap(wait=True)


@pytest.mark.parametrize("name", ["KILL", "SEGV", "ILL"])
def test_each_death_by_signal_counts_and_lengthens_the_pause(home, name):
    command = ["/bin/sh", "-c", f"ulimit -c 0; kill -{name} $$"]
    child, pauses = SupervisedProcess("ingest", command), []
    for _ in range(4):
        before = time.monotonic()
        child.start(home)
        child.reap(wait=True)
        pauses.append(child.due - before)

    assert (child.failures, child.killed) == (4, True)
    assert all(pause >= least for pause, least in zip(pauses, [0.2, 0.4, 0.8, 1.6], strict=True))


async def test_up_gives_up_on_it_and_says_why(home, monkeypatch):
    monkeypatch.setattr(control, "is_running", lambda _: True)
    process_list.write(home, [process_list.StackProcess("recall", 0, "x", failures=5, killed=True)])

    with pytest.raises(MemlaneError, match="recall cannot start: a signal keeps ending it"):
        await control.wait_until_ready(home)


def test_a_step_of_the_clock_hides_no_process(home, sleeper, monkeypatch):
    booted = psutil.boot_time()
    monkeypatch.setattr(psutil, "boot_time", lambda: booted + 3600)

    assert control.is_running(home)
    assert control.down(home)
    assert sleeper.reap(wait=True) == -signal.SIGTERM
    assert not control.is_running(home)


def test_another_process_with_a_listed_pid_is_left_alone(home, sleeper):
    lock, path = process_list.new_lock(home, "gone")
    os.close(lock)
    process_list.write(home, [sleeper.member._replace(lock=path)])

    assert not control.down(home)
    assert sleeper.reap() is None
    os.kill(sleeper.member.pid, signal.SIGKILL)


def test_a_copy_of_a_running_home_is_not_running(home, sleeper, tmp_path):
    copy = Home(shutil.copytree(home.path, tmp_path / "copy"))

    assert (control.is_running(home), control.is_running(copy)) == (True, False)


def test_full_diagnostics_are_moved_aside_while_the_file_is_open(home):
    file = diagnostics_file.path(home)
    with diagnostics_file.open_for_appending(home) as writer:
        for size in (10, 11 << 20, 20):
            writer.write(b"x" * size)
            writer.flush()
            diagnostics_file.rotate(home)

    old = file.with_suffix(".old").stat()
    assert (file.stat().st_size, old.st_size, old.st_mode & 0o777) == (20, (11 << 20) + 10, 0o600)


def test_a_failed_write_is_noticed_even_when_its_line_comes_in_parts(home, monkeypatch):
    monkeypatch.setattr("memlane_cli.stack.server_watch._PAUSE_SECONDS", 0)
    watch, seen = ServerWatch(home.log), []
    for part in (b"[INF] Ready\n[ERR] Critical wri", b"te error: no space\n"):
        os.write(watch.stderr, part)
        watch.relay(1)
        seen.append(watch.should_restart())

    assert seen == [False, True]
