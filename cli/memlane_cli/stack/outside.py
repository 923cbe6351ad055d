"""Agents' credentials for a NATS server that Memlane does not configure."""

import json
from urllib.parse import urlsplit

from memlane.home import Home
from memlane_cli.output import note
from memlane_cli.stack import server_config
from memlane_schemas import subjects


def agent_url(home: Home, servers: str, space: str) -> str:
    """Also prints the user entry that the server needs."""
    user = subjects.agent_user(space)
    password = server_config.prepare(home, user).passwords[user]
    note("Add this to the `users` of Memlane's account on your server, and reload the server:")
    note(json.dumps(server_config.user_entry(user, password), indent=2))
    return ",".join(
        f"{parts.scheme}://{user}:{password}@{parts.netloc.rpartition('@')[2]}"
        for parts in map(urlsplit, servers.split(","))
    )
