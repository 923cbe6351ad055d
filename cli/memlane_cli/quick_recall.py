"""`memlane recall` by way of the gateway, as the hook asks.

The Python client takes far longer to import than a search takes to run.
"""

import json
import os
from datetime import datetime
from types import SimpleNamespace
from typing import Any

from memlane.errors import MemlaneError
from memlane.home import Home
from memlane_cli.hook.gateway import Gateway
from memlane_cli.render import hits, output
from memlane_schemas import subjects

_SECONDS = 30
# With either of these, this home's gateway may not serve the memory that is meant.
_ELSEWHERE = ("MEMLANE_NATS_URL", "MEMLANE_HOOK_URL")


def _with_attributes(part: dict[str, Any]) -> Any:
    """Give a hit's fields as the attributes that its model has."""
    at = part["at"] and datetime.fromisoformat(part["at"])
    nested = {
        name: [SimpleNamespace(**each) for each in part[name] or ()]
        for name in ("signals", "replaced_by")
    }
    return SimpleNamespace(**part | nested | {"at": at})


def show(space: str | None, fields: dict[str, Any], as_json: bool) -> bool:
    """Print the hits, or else return False.

    Errors, empty results and what an agent's key may not ask are left to the client.
    """
    space = space or subjects.DEFAULT_SPACE
    if fields.get("also") or any(map(os.environ.get, _ELSEWHERE)) or not subjects.is_space(space):
        return False
    asked = {k: v.isoformat() if isinstance(v, datetime) else v for k, v in fields.items()}
    try:
        reply = Gateway(Home.from_environment(), space, _SECONDS).ask("recall", **asked)
    except MemlaneError:
        return False
    if not reply["hits"]:
        return False
    if as_json:
        output.say_json(json.dumps(reply, ensure_ascii=False, separators=(",", ":")))
    else:
        found: Any = SimpleNamespace(**reply | {"hits": list(map(_with_attributes, reply["hits"]))})
        hits.describe(found)
    return True
