"""A child that a signal keeps ending."""

import time

import pytest

from memlane.errors import MemlaneError
from memlane.home import Home
from memlane_cli.stack import control, process_list
from memlane_cli.stack.supervisor import SupervisedProcess


@pytest.mark.parametrize("name", ["KILL", "SEGV", "ILL"])
def test_each_death_by_signal_counts_and_lengthens_the_pause(tmp_path, name):
    child, pauses = SupervisedProcess("ingest", ["sh", "-c", f"ulimit -c 0; kill -{name} $$"]), []
    for _ in range(4):
        child.due = 0
        child.tend(Home(tmp_path))
        child.process.wait()
        before = time.monotonic()
        child.tend(Home(tmp_path))
        pauses.append(child.due - before)

    assert (child.failures, child.killed) == (4, True)
    assert all(pause >= least for pause, least in zip(pauses, [0.2, 0.4, 0.8, 1.6], strict=True))


async def test_up_gives_up_on_it_and_says_why(tmp_path, monkeypatch):
    home = Home(tmp_path)
    home.run.mkdir()
    control.diagnostics_file(home).touch()
    monkeypatch.setattr(control, "is_running", lambda _: True)
    process_list.write(home, [process_list.StackProcess("recall", 0, 0, failures=5, killed=True)])

    with pytest.raises(MemlaneError, match="recall cannot start: a signal keeps ending it"):
        await control.wait_until_ready(home)
