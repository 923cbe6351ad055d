"""Owning shards, and routing each operation to its space's shard."""
