"""Makes each Python process take Memlane's macOS branches, and refuse what macOS refuses."""

import os
import resource

from memlane_core.runtime import platform

_setrlimit = resource.setrlimit


def _set_limit(kind, limits):
    if kind == resource.RLIMIT_DATA:
        raise ValueError("current limit exceeds maximum limit")
    _setrlimit(kind, limits)


def _fork():
    raise AssertionError("A fork without an exec is unsafe on macOS.")


platform.SYSTEM = "darwin"
resource.setrlimit = _set_limit
os.fork = _fork
_setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
