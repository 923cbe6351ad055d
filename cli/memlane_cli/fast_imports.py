"""Imports libraries without the parts that Memlane does not use, for which they have no switch."""

import sys
from importlib import import_module, util
from typing import Any


def _import_without(name: str, extra: str) -> None:
    """None in `sys.modules` is Python's documented way to make an import fail."""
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
    """Import structlog without rich's tracebacks, which cost 4 MB and print local variables."""
    _import_without("structlog", "rich")


def import_lance_models() -> None:
    """Import lancedb's models for remote catalogues without their HTTP client or validators.

    Those cost 0.8 s and 20 MB. Both are still loaded if anything uses them.
    """
    from pydantic import BaseModel

    name = "lance_namespace_urllib3_client"
    if name in sys.modules or not (spec := util.find_spec(name)):
        return
    package = sys.modules[name] = util.module_from_spec(spec)

    def finish_import(attribute: str) -> object:
        assert spec.loader
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = finish_import
    BaseModel.model_config["defer_build"] = True
    try:
        import_module(f"{name}.models")
    finally:
        del BaseModel.model_config["defer_build"]


def skip_override_checks() -> None:
    """Make lancedb's `@override` only mark a method, as it does from Python 3.12.

    On 3.11 it disassembles each class to check the signatures, which takes 0.3 s.
    """

    def override(method: Any) -> Any:
        method.__override__ = True
        return method

    if util.find_spec("overrides"):
        vars(import_module("overrides"))["override"] = override
