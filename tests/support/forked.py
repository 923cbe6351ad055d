"""A stack whose workers are forked from a process that has imported them.

Imports are most of what a restart costs, so this makes a long fault run several times cheaper.
"""

import json
import os
import signal
import subprocess
import sys
import time
import traceback
from contextlib import suppress
from importlib import import_module

import psutil

from memlane.home import Home, write_private
from memlane_cli.stack import supervisor, workers
from tests.support.stack import Stack


class ForkedStack(Stack):
    """The supervisor runs only the server."""

    _parent = None

    def up(self, **scale):
        super().up(**dict.fromkeys(workers.NAMES, 0))
        names = [name for name in self.only for _ in range(scale.get(name, 1))]
        with (self.home.run / "memlane.log").open("ab") as diagnostics:
            self._parent = subprocess.Popen(
                [sys.executable, "-W", "ignore:lancedb fork", "-m", __name__, *names],
                env=workers.ENVIRONMENT | self.environment,
                stderr=diagnostics,
                preexec_fn=supervisor.end_with_parent,
            )
        return self

    def down(self):
        if self._parent:
            self._parent.terminate()
            self._parent.wait()
        super().down()

    def processes(self, name=None):
        found = super().processes(name)
        with suppress(FileNotFoundError):
            for pid, kind in json.loads((self.home.run / "forked.json").read_text()).items():
                with suppress(psutil.NoSuchProcess):
                    found += [psutil.Process(int(pid))] if name in (None, kind) else []
        return found

    def cpu_seconds(self):
        """Of every worker that has run so far."""
        parent = psutil.Process(self._parent.pid)
        return sum(sum(each.cpu_times()[:4]) for each in (parent, *parent.children()))


def _fork(main):
    if pid := os.fork():
        return pid
    try:
        supervisor.end_with_parent()
        main()
    finally:  # a worker ends by itself, so only a failure comes this far
        traceback.print_exc()
        os._exit(1)


def _keep_running(names):
    mains = {name: import_module(f"memlane_{name}.main").main for name in names}
    running = {_fork(mains[name]): name for name in names}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        while True:
            write_private(Home.from_environment().run / "forked.json", json.dumps(running))
            name = running.pop(os.wait()[0])
            time.sleep(0.1)
            running[_fork(mains[name])] = name
    finally:
        supervisor.stop([psutil.Process(pid) for pid in running])


if __name__ == "__main__":
    _keep_running(sys.argv[1:])
