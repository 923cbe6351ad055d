"""The metadata and tags that callers attach to turns and memories.

A request with a bad value is refused. The log cannot refuse what a NATS client publishes, and a
turn must not be lost for its metadata, so there a bad value is converted, and what does not fit is
named in `LEFT_OUT`.
"""

import math
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints
from pydantic_core import to_json

from memlane_schemas import limits
from memlane_schemas.validation.relaxing import request_only

Pairs = dict[str, bool | int | float | str]
LEFT_OUT = "memlane_left_out"
_LEFT_OUT_BYTES = 256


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
        raise ValueError(f"is limited to {limits.METADATA_BYTES} bytes of JSON")
    return given


def usable_pairs(given: Any) -> Pairs:
    """Keep the pairs that fit the limit. A list or an object becomes its JSON text."""
    if not isinstance(given, dict):
        given = {"value": given} if given else {}
    flat: Pairs = {
        name: value if _is_scalar(value) else to_json(value).decode()
        for name, value in given.items()
        if value is not None
    }
    if len(to_json(flat)) <= limits.METADATA_BYTES:
        return flat
    kept: Pairs = {}
    left_out = [str(flat.pop(LEFT_OUT))] if LEFT_OUT in flat else []
    room = limits.METADATA_BYTES - _LEFT_OUT_BYTES
    for name, value in flat.items():
        if (size := len(to_json({name: value}))) <= room:
            kept[name] = value
            room -= size
        else:
            left_out.append(name)
    names = ", ".join(left_out)[:_LEFT_OUT_BYTES]
    while len(to_json({LEFT_OUT: names})) > _LEFT_OUT_BYTES:
        names = names[:-1]
    return kept | {LEFT_OUT: names}


def usable_tags(given: Any) -> list[str]:
    """Keep the tags that fit the limits. If some do not, the last tag is `LEFT_OUT`."""
    listed = given if isinstance(given, list | tuple) else [given]
    tags = [tag if isinstance(tag, str) else to_json(tag).decode() for tag in listed if tag]
    kept = [tag for tag in tags if len(tag) <= limits.TAG_CHARACTERS][: limits.TAGS]
    return kept if kept == tags else [*kept[: limits.TAGS - 1], LEFT_OUT]


Metadata = Annotated[Pairs, BeforeValidator(_checked)]
LoggedMetadata = Annotated[Pairs, BeforeValidator(usable_pairs)]
_Tag = Annotated[str, StringConstraints(min_length=1, max_length=limits.TAG_CHARACTERS)]
Tags = Annotated[tuple[_Tag, ...], Field(max_length=limits.TAGS)]
LoggedTags = Annotated[tuple[str, ...], BeforeValidator(usable_tags)]
ABOUT_METADATA = "Your own strings, numbers and booleans. Hits return them, and filters match them."
