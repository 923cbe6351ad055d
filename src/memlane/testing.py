"""A throwaway Memlane for tests."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from memlane.client import Memlane
from memlane.errors import Unavailable
from memlane.home import Home
from memlane.loops import run_blocking
from memlane.settings import ConnectionSettings
from memlane.sync import SyncMemlane


def _command() -> list[str]:
    if find_spec("memlane_cli"):
        return [sys.executable, "-P", "-m", "memlane_cli"]
    if found := shutil.which("memlane"):
        return [found]
    raise Unavailable(
        "A throwaway Memlane needs the server, and only the client is installed. Install the "
        "`memlane` distribution in this environment, or put its `memlane` command on PATH."
    )


class TemporaryMemlane(SyncMemlane):
    """The owner's client of a throwaway Memlane. `home` is for programs that take MEMLANE_HOME."""

    def __init__(self, home: Home) -> None:
        access = home.access()
        self.home, self.url, self.http_url = home.path, access.nats_url(), access.http_url
        settings = ConnectionSettings.model_construct(nats_url=self.url)
        super().__init__(run_blocking(Memlane.connect_with(settings, home)))


@contextmanager
def temporary(**settings: object) -> Iterator[TemporaryMemlane]:
    """Start an empty Memlane in a temporary folder, and stop and delete it afterwards.

    It ignores this machine's settings. Give any by keyword, as in `model="ollama_chat/qwen3"`.
    """
    command = _command()
    with tempfile.TemporaryDirectory(prefix="memlane-") as folder:
        own = {"auto_sleep": "false"} | settings | {"home": folder}
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("MEMLANE_")
        } | {f"MEMLANE_{name.upper()}": str(value) for name, value in own.items()}

        def run(*arguments: str) -> None:
            done = subprocess.run(
                [*command, *arguments], env=environment, capture_output=True, text=True
            )
            if done.returncode:
                raise Unavailable(f"`memlane {arguments[0]}` failed: {done.stderr.strip()}")

        try:
            run("up", "--detach")
            with TemporaryMemlane(Home(Path(folder))) as memlane:
                yield memlane
        finally:
            run("down")
