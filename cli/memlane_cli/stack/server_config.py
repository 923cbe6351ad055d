"""The embedded server's configuration, its ports and its users."""

import json
import random
import secrets
import socket
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from memlane.errors import MemlaneError
from memlane.home import Access, Home, write_private
from memlane_schemas import limits, subjects

# These are below the range that the system gives outgoing connections, so a kept port stays free.
_PORTS = range(20_000, 32_000)


def _agent_subjects(space: str) -> list[str]:
    return [subjects.turns(space), subjects.operation("agent", space, "*")]


def user_entry(user: str, password: str) -> dict[str, Any]:
    """Describe a user. An agent may reach only its own space and its own inbox."""
    entry: dict[str, Any] = {"user": user, "password": password}
    _, is_agent, space = user.partition(subjects.agent_user(""))
    if is_agent:
        entry["permissions"] = {
            "publish": {"allow": _agent_subjects(space)},
            "subscribe": {"allow": [f"{subjects.inbox(user)}.>"]},
        }
    return entry


def accounts(passwords: dict[str, str]) -> dict[str, Any]:
    """Agents get an account without JetStream, because permissions alone are not enough.

    The server acknowledges a publish on any reply subject that the publisher names, such as
    another space's log or JetStream's own API. In the agents' account those lead nowhere.
    """
    users = [user_entry(*pair) for pair in passwords.items()]
    shared = _agent_subjects("*")
    return {
        "MEMLANE": {
            "jetstream": "enabled",
            "users": [user for user in users if "permissions" not in user],
            "exports": [{"service": subject} for subject in shared],
        },
        "MEMLANE_AGENTS": {
            "users": [user for user in users if "permissions" in user],
            "imports": [{"service": {"account": "MEMLANE", "subject": s}} for s in shared],
        },
    }


def _first_access() -> Access:
    free: list[int] = []
    for port in random.SystemRandom().sample(_PORTS, 200):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            free.append(port)
        if len(free) == 2:
            return Access(nats_port=free[0], http_port=free[1], passwords={})
    raise MemlaneError("Found no free port on 127.0.0.1.")


def config_file(home: Home) -> Path:
    return home.run / "nats-server.conf"


def _config(home: Home, access: Access) -> dict[str, Any]:
    return {
        "listen": f"127.0.0.1:{access.nats_port}",
        "max_payload": 2 * limits.EVENT_BYTES,
        "jetstream": {
            "store_dir": str(home.log),
            # Otherwise the server acknowledges first and syncs up to two minutes later.
            "sync_interval": "always",
            # Otherwise the limit is a share of what is free at the start, whatever the log holds.
            "max_file_store": 1 << 50,
        },
        "accounts": accounts(access.passwords),
    }


def prepare(home: Home, user: str = "owner") -> Access:
    """Make sure that the home has ports and this user, and write the server's configuration."""
    home.create()
    with FileLock(home.run / "access.lock"):
        access = home.access() if home.access_file.exists() else _first_access()
        if user not in access.passwords:
            access = replace(access, passwords=access.passwords | {user: secrets.token_hex(24)})
            home.keep(access)
        config = json.dumps(_config(home, access), indent=2, ensure_ascii=False)
        write_private(config_file(home), config)
    return access
