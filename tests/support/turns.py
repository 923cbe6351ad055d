"""Turns and events for tests."""

import json
import uuid


def turns(*texts, role="user", **fields):
    return [{"id": str(n), "role": role, "text": text, **fields} for n, text in enumerate(texts, 1)]


def event(thread, said, **data):
    """As a bare NATS client would publish it."""
    envelope = {"specversion": "1.0", "id": uuid.uuid4().hex, "source": "tests"}
    body = {"type": "memlane.turns.recorded.v1", "data": {"thread": thread, "turns": said, **data}}
    return json.dumps(envelope | body).encode()


def ids(found):
    return [hit.id for hit in found.hits]


def texts(found):
    return [hit.text for hit in found.hits]
