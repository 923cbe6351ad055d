"""One run of the hook. It exits with 0 whatever happens, because 2 would reject the prompt."""

import json
import os
import sys
from collections.abc import Mapping
from typing import NoReturn

from memlane.errors import InvalidRequest, MemlaneError
from memlane.home import Home
from memlane_cli.hook.events import RECALL_SECONDS, Hook, report, within
from memlane_core.capture import switches

_OPTIONS = ("--space", "--project", "--agent")


def options_of(arguments: list[str]) -> dict[str, str | None]:
    words = [part for word in arguments for part in word.split("=", word.startswith("--"))]
    return dict(zip(words[::2], words[1::2], strict=False))


def _serve(options: Mapping[str, str | None]) -> None:
    with within(RECALL_SECONDS):
        sent = sys.stdin.buffer.read()
    if unknown := options.keys() - set(_OPTIONS):
        raise InvalidRequest(f"There is no option {min(unknown)}.")
    home = Home.from_environment()
    if (owner := switches.load(home)).mode == "off":
        return
    event = json.loads(sent.decode("utf-8-sig", errors="replace"))
    # What a subagent is told comes from the agent, not from the person.
    if event.get("agent_id") or owner.leave_out(event.get("cwd") or ""):
        return
    if output := Hook(event, options, home, owner).serve():
        print(json.dumps(output), flush=True)


def run(options: Mapping[str, str | None]) -> NoReturn:
    try:
        _serve(options)
    except MemlaneError as error:
        report(error)
    except Exception as error:  # noqa: BLE001  (nothing may stop the agent)
        report(f"{type(error).__name__}: {error}")
    finally:
        os._exit(0)  # An ordinary exit fails if the agent has closed the pipe.
