"""A checkpoint's file: a header that says what it was made from, and a pickle.

The files never leave the home that wrote them, so loading one trusts nobody but its owner.
"""

import gc
import hashlib
import io
import pickle
import sys
import zlib
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import BaseModel, ValidationError

from memlane.home import Home

FOLDER = "checkpoints"
_SHARED_PACKAGES = ("memlane", "memlane_core", "memlane_schemas")
_LIBRARIES = ("numpy", "pyarrow", "pydantic", "pystemmer")


class Header(BaseModel):
    code: str
    """The `fingerprint` of the code that folded it."""
    position: int
    history: str
    """Tells whether the log up to `position` is still what was folded."""
    checksum: int = 0


def folder(home: Home, log_id: str) -> Path:
    return home.projections / log_id / FOLDER


def position_of(path: Path) -> int:
    """Return a checkpoint's position, or 0 if it has no header yet."""
    with suppress(OSError, ValidationError), path.open("rb") as file:
        return Header.model_validate_json(file.readline(1000)).position
    return 0


@cache
def fingerprint(package: str) -> str:
    """Hash all the code that a fold could run, so that nobody has to raise a version."""
    found = hashlib.blake2b(repr([sys.version, *map(version, _LIBRARIES)]).encode(), digest_size=16)
    for name in (*_SHARED_PACKAGES, package):
        for file in sorted(Path(import_module(name).__path__[0]).rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                found.update(file.read_bytes())
    return found.hexdigest()


@cache
def _defaults(model: type[BaseModel]) -> dict[str, Any]:
    return {name: field.default for name, field in model.model_fields.items()}


def _model(kind: type[BaseModel], given: dict[str, Any], fields_set: set[str]) -> BaseModel:
    made, assign = kind.__new__(kind), object.__setattr__
    assign(made, "__dict__", _defaults(kind) | given)
    assign(made, "__pydantic_fields_set__", fields_set)
    assign(made, "__pydantic_extra__", None)
    assign(made, "__pydantic_private__", None)
    return made


class _Pickler(pickle.Pickler):
    """Models and named tuples are most of a state, and their usual pickles are slow to load."""

    def reducer_override(self, value: Any) -> Any:
        kind: Any = type(value)
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return tuple.__new__, (kind, tuple(value))
        if isinstance(value, BaseModel) and not (value.model_extra or value.__pydantic_private__):
            defaults = _defaults(kind)
            given = {name: own for name, own in vars(value).items() if own != defaults[name]}
            return _model, (kind, given, value.model_fields_set)
        return NotImplemented


def write(file: BinaryIO, header: Header, folded: object) -> None:
    _Pickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(folded)
    header = header.model_copy(update={"checksum": zlib.crc32(buffer.getbuffer())})
    file.writelines([header.model_dump_json().encode(), b"\n", buffer.getbuffer()])
    file.flush()


def read(path: Path) -> tuple[Header, bytes] | None:
    """Return None if the file is missing or damaged, so writing one needs no fsync."""
    with suppress(OSError, ValidationError), path.open("rb") as file:
        header, body = Header.model_validate_json(file.readline(1000)), file.read()
        if zlib.crc32(body) == header.checksum:
            return header, body
    return None


def unpickle(body: bytes) -> Any:
    gc.disable()  # or collections, which find nothing, would take a third of the time
    try:
        return pickle.loads(body)
    finally:
        # This puts every object in the oldest generation, which is rarely walked, at no cost.
        gc.freeze()
        gc.unfreeze()
        gc.enable()
