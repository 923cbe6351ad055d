"""Credentials for a NATS server that Memlane does not start."""

import json
import re
from pathlib import Path
from urllib.parse import urlsplit

from memlane.errors import InvalidRequest
from memlane.home import Home
from memlane_cli.render.output import note
from memlane_cli.stack import server_config
from memlane_core.config import saving
from memlane_schemas import subjects


def prepare(home: Home, server: str) -> Path:
    """Point the home at `server`, and return the configuration to start that server with."""
    if not re.fullmatch(r"[\w.-]+:\d+", server):
        raise InvalidRequest("--server must look like nats:4222.")
    password = server_config.prepare(home).passwords["owner"]
    saving.save(home, {"MEMLANE_NATS_URL": f"nats://owner:{password}@{server}"})
    return server_config.config_file(home)


def agent_url(home: Home, servers: str, space: str) -> str:
    """Return an agent's URL, and print the accounts that the server needs."""
    user = subjects.agent_user(space)
    passwords = server_config.prepare(home, user).passwords
    password = passwords[user]
    if "owner" in passwords and urlsplit(servers.split(",")[0]).password == passwords["owner"]:
        note("The user is in the server's configuration. Reload the server with SIGHUP.")
    else:
        agents = {name: word for name, word in passwords.items() if name != "owner"}
        note("Merge these into your server's accounts, with your own user in MEMLANE; then reload:")
        note(json.dumps({"accounts": server_config.accounts(agents)}, indent=2))
    return ",".join(
        f"{parts.scheme}://{user}:{password}@{parts.netloc.rpartition('@')[2]}"
        for parts in map(urlsplit, servers.split(","))
    )
