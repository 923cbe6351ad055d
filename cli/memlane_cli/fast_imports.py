"""Imports libraries without the optional dependencies that they load whenever those are installed.

Neither library has a switch for this. Python's documented way to make an import fail is to put None
in `sys.modules`, which is done only while the library is being imported.
"""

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
    """Import nats-py without its WebSocket transport, which costs 0.1 s and 15 MB."""
    _import_without("nats", "aiohttp")


def import_structlog() -> None:
    """Import structlog without rich's tracebacks, which cost 4 MB and would
    print local variables.
    """
    _import_without("structlog", "rich")
