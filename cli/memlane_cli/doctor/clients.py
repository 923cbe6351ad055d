"""Checks of the programs that `memlane connect` has set up."""

import shlex
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from memlane.home import Home
from memlane_cli.connect.clients import AFTERWARDS, edits_for
from memlane_cli.connect.edits import Edit, WholeFile
from memlane_cli.doctor.check import Check, failed, passed

_MODULE = "memlane_cli"
_HOME = "MEMLANE_HOME"


class _Call(NamedTuple):
    """A command of Memlane's in another program's configuration."""

    python: str
    verb: str
    home: str | None
    space: str | None


def _option(words: list[str], prefix: str) -> str | None:
    return next((word.removeprefix(prefix) for word in words if word.startswith(prefix)), None)


def _calls(part: Any) -> Iterator[_Call]:
    if isinstance(part, list):
        for each in part:
            yield from _calls(each)
    if not isinstance(part, dict):
        return
    command, arguments = part.get("command"), part.get("args")
    if isinstance(command, list) and command:  # opencode has the arguments in the same list.
        command, *arguments = command
    if isinstance(command, str) and _MODULE in f"{command} {arguments}":
        words = [command, *arguments] if isinstance(arguments, list) else shlex.split(command)
        python = next(word for word in words if word != "env" and not word.startswith(_HOME))
        environment = part.get("env") or part.get("environment") or {}
        home = environment.get(_HOME) or _option(words, f"{_HOME}=")
        yield _Call(python, "MCP" if "mcp" in words else "hooks", home, _option(words, "--space="))
    yield from _calls(list(part.values()))


def _calls_in(edit: Edit) -> list[_Call]:
    if isinstance(edit, WholeFile) or not edit.path.is_file():
        return []
    text = edit.path.read_text("utf-8-sig", errors="replace")
    return list(_calls(edit.parse(text))) if _MODULE in text else []


@cache
def _has_memlane(python: str) -> bool:
    try:
        command = [python, "-P", "-m", _MODULE, "--version"]
        return not subprocess.run(command, capture_output=True, timeout=60).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False


def _check(client: str, home: Home) -> Check | None:
    calls = []
    for edit in edits_for(client, None, home):
        try:
            calls += _calls_in(edit)
        except (OSError, ValueError) as error:
            return failed(client, f"{edit.path} cannot be read: {error}", "Correct that file.")
    # A program that uses another home is for that home's doctor to check.
    calls = [call for call in calls if call.home is None or Path(call.home) == home.path]
    if not calls:
        return None
    if broken := next((call for call in calls if not _has_memlane(call.python)), None):
        space = f" --space {broken.space}" if broken.space else ""
        found = f"It runs {broken.python}, which no longer has Memlane."
        return failed(client, found, f"Run `memlane connect {client}{space} --install` again.")
    ways = " and ".join(sorted({call.verb for call in calls}))
    spaces = ", ".join(sorted({call.space or "default" for call in calls}))
    return passed(client, f"It is connected by {ways}, to the space {spaces}.")


def connected(home: Home) -> list[Check]:
    checks = [check for client in AFTERWARDS if (check := _check(client, home))]
    return checks or [passed("clients", "None is connected to this home. See `memlane connect`.")]
