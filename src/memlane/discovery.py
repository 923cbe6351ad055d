"""Which workers answer on NATS, wherever they run."""

import asyncio
import json
from contextlib import suppress
from typing import NamedTuple

import nats.errors
from nats.aio.client import Client

_LISTEN_SECONDS = 0.1


class Answering(NamedTuple):
    name: str
    pid: int
    host: str


async def answering(connection: Client) -> list[Answering]:
    inbox = connection.new_inbox()
    replies = await connection.subscribe(inbox)
    await connection.publish("$SRV.PING", reply=inbox)
    await asyncio.sleep(_LISTEN_SECONDS)
    found = []
    while replies.pending_msgs:
        with suppress(nats.errors.Error, ValueError, KeyError):  # another program's service
            about = json.loads((await replies.next_msg()).data)["metadata"]
            found.append(Answering(about["worker"], int(about["pid"]), about["host"]))
    await replies.unsubscribe()
    return sorted(found)
