"""Importing libraries without the extras that they take whenever those are installed."""

import sys
from importlib import import_module


def _import_without(name: str, extra: str) -> None:
    if name in sys.modules or extra in sys.modules:
        return
    sys.modules[extra] = None  # type: ignore[assignment]
    try:
        import_module(name)
    finally:
        del sys.modules[extra]


def import_nats() -> None:
    """Its WebSocket transport costs 0.1 s and 15 MB."""
    _import_without("nats", "aiohttp")


def import_structlog() -> None:
    """Its pretty tracebacks cost 4 MB, and would print local variables."""
    _import_without("structlog", "rich")
