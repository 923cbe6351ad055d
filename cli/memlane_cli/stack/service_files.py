"""The systemd user unit and the launchd agent that start Memlane at login."""

import plistlib
from collections.abc import Mapping, Sequence

from memlane.errors import InvalidRequest

# The supervisor gives the workers and then the server eight seconds each to stop.
_STOP_SECONDS = 30


def _quoted(text: str) -> str:
    if any(character < " " for character in text):
        raise InvalidRequest(f"A service cannot be given {text!r}, which has a control character.")
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'


def systemd_unit(command: Sequence[str], environment: Mapping[str, str]) -> str:
    # systemd refuses a program whose path has a quote, but takes any path as an argument.
    words = " ".join(_quoted(word).replace("$", "$$") for word in command)
    variables = "".join(f"Environment={_quoted(f'{k}={v}')}\n" for k, v in environment.items())
    return f"""[Unit]
Description=Memlane, long-term memory for AI assistants

[Service]
ExecStart=/usr/bin/env {words}
{variables}Restart=on-failure
RestartSec=10
# The supervisor stops the others in order, and restarts one that runs out of memory.
KillMode=mixed
OOMPolicy=continue
TimeoutStopSec={_STOP_SECONDS}

[Install]
WantedBy=default.target
"""


def launchd_agent(label: str, command: Sequence[str], environment: Mapping[str, str]) -> str:
    agent = {
        "Label": label,
        "ProgramArguments": list(command),
        "EnvironmentVariables": dict(environment),
        "RunAtLoad": True,
        # It comes back after a crash, but not after `memlane down`.
        "KeepAlive": {"SuccessfulExit": False},
        # Otherwise macOS limits its share of the processor and the disk, which recall would show.
        "ProcessType": "Interactive",
        "ExitTimeOut": _STOP_SECONDS,
    }
    return plistlib.dumps(agent).decode()
