"""Memlane's Python client."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from memlane_schemas import VERSION

if TYPE_CHECKING:
    from memlane.client import Memlane
    from memlane.errors import (
        Conflict,
        Forbidden,
        InvalidRequest,
        MemlaneError,
        NotFound,
        TooLarge,
        Unavailable,
    )
    from memlane.sync import SyncMemlane
    from memlane_schemas.turns import Turn

__version__ = VERSION
__all__ = [
    "Conflict",
    "Forbidden",
    "InvalidRequest",
    "Memlane",
    "MemlaneError",
    "NotFound",
    "SyncMemlane",
    "TooLarge",
    "Turn",
    "Unavailable",
]

_MODULES = {
    "Memlane": "memlane.client",
    "SyncMemlane": "memlane.sync",
    "Turn": "memlane_schemas.turns",
}


def __getattr__(name: str) -> Any:
    # Imports happen on demand, so that hooks and `--help` can use a light module without the
    # client.
    if name == "testing":
        return import_module("memlane.testing")
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(_MODULES.get(name, "memlane.errors")), name)
