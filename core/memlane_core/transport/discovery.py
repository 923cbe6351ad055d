"""Which workers answer on NATS, wherever they run."""

import json
import math
import time
from contextlib import suppress
from typing import NamedTuple

import nats.errors
from nats.aio.client import Client

_PING = "$SRV.PING"
_LISTEN_SECONDS = 0.1


class LiveWorker(NamedTuple):
    name: str
    pid: int
    host: str


async def _listeners(connection: Client) -> float:
    """Count the connections that hear a ping.

    The count is infinite if unknown, as it is in a cluster.
    """
    asked = json.dumps({"filter_subject": _PING}).encode()
    with suppress(nats.errors.Error, ValueError, KeyError):
        reply = await connection.request("$SYS.REQ.ACCOUNT.PING.CONNZ", asked, _LISTEN_SECONDS)
        about = json.loads(reply.data)
        if "cluster" not in about["server"]:
            return int(about["data"]["num_connections"])
    return math.inf


async def live_workers(connection: Client) -> list[LiveWorker]:
    """List the workers that answer a ping, returning as soon as all have answered."""
    replies = await connection.subscribe(inbox := connection.new_inbox())
    await connection.publish(_PING, reply=inbox)
    deadline = time.monotonic() + _LISTEN_SECONDS
    found: list[LiveWorker] = []
    expected = await _listeners(connection)
    while replies.pending_msgs or (len(found) < expected and time.monotonic() < deadline):
        # There was no reply, or it came from another program.
        with suppress(TimeoutError, ValueError, KeyError):
            reply = await replies.next_msg(max(deadline - time.monotonic(), 0.001))
            about = json.loads(reply.data)["metadata"]
            found.append(LiveWorker(about["worker"], int(about["pid"]), about["host"]))
    await replies.unsubscribe()
    return sorted(found)
