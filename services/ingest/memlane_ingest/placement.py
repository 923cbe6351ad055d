"""Which shard a space belongs to."""

import zlib


def shard_of(space: str, shards: int) -> int:
    return zlib.crc32(space.encode()) % shards
