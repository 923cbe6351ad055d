"""Checking a space's name where it comes in."""

from memlane.errors import InvalidRequest
from memlane_schemas import subjects


def checked(space: str, field: str = "space") -> str:
    if not subjects.is_space(space):
        raise InvalidRequest(f"{field}: must match {subjects.SPACE_PATTERN}")
    return space
