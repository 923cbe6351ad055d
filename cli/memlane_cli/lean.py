"""Importing nats-py without its WebSocket transport, in processes that are Memlane's own."""

import sys
from importlib import import_module


def import_nats() -> None:
    """nats-py imports aiohttp whenever it is installed, which costs 0.1 s and 15 MB."""
    if "nats" in sys.modules or "aiohttp" in sys.modules:
        return
    sys.modules["aiohttp"] = None  # type: ignore[assignment]
    try:
        import_module("nats")
    finally:
        del sys.modules["aiohttp"]
