"""The key-value buckets that live on the NATS server beside the log."""

from typing import Any

from nats.aio.client import Client
from nats.js.errors import BucketNotFoundError
from nats.js.kv import KeyValue


async def open_bucket(connection: Client, name: str, timeout: float = 5, **config: Any) -> KeyValue:
    """Open a bucket. `config` is used only if the bucket has to be created."""
    streams = connection.jetstream(timeout=timeout)
    try:
        return await streams.key_value(name)
    except BucketNotFoundError:
        return await streams.create_key_value(bucket=name, **config)
