"""The metadata and tags that callers attach to turns and memories.

A request with a bad value is refused. The log cannot refuse what a NATS client publishes, and a
turn must not be lost for its metadata, so there a bad value is converted or left out.
"""

import math
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints
from pydantic_core import to_json

from memlane_schemas import limits
from memlane_schemas.validation.relaxing import request_only

Pairs = dict[str, bool | int | float | str]


def _is_scalar(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, str) or (isinstance(value, int) and -(2**63) <= value < 2**63)


@request_only
def _checked(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    for name, value in given.items():
        if not isinstance(name, str):
            raise ValueError("its names must be strings")
        if not _is_scalar(value):
            raise ValueError(f"the value of {name[:64]!r} must be a string, a number or a boolean")
    if len(to_json(given)) > limits.METADATA_BYTES:
        raise ValueError(f"limited to {limits.METADATA_BYTES} bytes of JSON")
    return given


def usable_pairs(given: Any) -> Pairs:
    """Keep the pairs that fit the limit. A list or an object becomes its JSON text."""
    kept: Pairs = {}
    room = limits.METADATA_BYTES - 1
    for name, value in given.items() if isinstance(given, dict) else ():
        flat = value if _is_scalar(value) else to_json(value).decode()
        size = len(to_json({name: flat})) - 1
        if value is not None and size <= room:
            kept[name] = flat
            room -= size
    return kept


def usable_tags(given: Any) -> list[str]:
    tags = given if isinstance(given, list | tuple) else [given]
    usable = [tag for tag in tags if isinstance(tag, str) and 0 < len(tag) <= limits.TAG_CHARACTERS]
    return usable[: limits.TAGS]


Metadata = Annotated[Pairs, BeforeValidator(_checked)]
LoggedMetadata = Annotated[Pairs, BeforeValidator(usable_pairs)]
_Tag = Annotated[str, StringConstraints(min_length=1, max_length=limits.TAG_CHARACTERS)]
Tags = Annotated[tuple[_Tag, ...], Field(max_length=limits.TAGS)]
LoggedTags = Annotated[tuple[str, ...], BeforeValidator(usable_tags)]
ABOUT_METADATA = "Your own strings, numbers and booleans. Hits return them, and filters match them."
