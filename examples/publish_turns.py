"""Publishes turns and recalls them, with nats-py alone.

NATS_URL=$(memlane url --role agent) python publish_turns.py
"""

import asyncio
import json
import os
import uuid
from urllib.parse import urlsplit

import nats


async def main() -> None:
    url = os.environ["NATS_URL"]
    user = urlsplit(url).username or ""
    space = user.removeprefix("agent-")
    connection = await nats.connect(url, inbox_prefix=f"_INBOX.{user}")

    turn = {"id": "m1", "role": "user", "text": "I start altitude training in May."}
    event = {
        "specversion": "1.0",
        "id": uuid.uuid4().hex,
        "source": "example",
        "type": "memlane.turns.recorded.v1",
        "data": {"thread": "trip", "turns": [turn]},
    }
    await connection.jetstream().publish(f"memlane.log.{space}.turns", json.dumps(event).encode())

    question = json.dumps({"query": "When does training start?"}).encode()
    reply = await connection.request(f"memlane.api.{space}.recall", question, timeout=30)
    if problem := (reply.headers or {}).get("Nats-Service-Error"):
        raise SystemExit(problem)
    for hit in json.loads(reply.data)["hits"]:
        print(hit["text"])
    await connection.close()


asyncio.run(main())
