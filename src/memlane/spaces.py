"""Checking a space's name where it comes in."""

from memlane.errors import InvalidRequest
from memlane_schemas import limits, subjects


def of_user(user: object) -> str:
    """Return the space of a user's id, which may be any string."""
    if not isinstance(user, str):
        raise InvalidRequest(f"user: must be a string, not {type(user).__name__}")
    if len(user) > limits.USER_CHARACTERS:
        raise InvalidRequest(f"user: must have at most {limits.USER_CHARACTERS} characters")
    try:
        return subjects.user_space(user)
    except UnicodeError:
        raise InvalidRequest("user: holds half of a surrogate pair, which is not text") from None


def check_user(space: str, user: str | None) -> None:
    """Refuse a `user` field that belongs to another space, since it cannot choose the space."""
    if user is not None and of_user(user) != space:
        raise InvalidRequest(
            "user: this is not that user's space; use `for_user`, or the header X-Memlane-User"
        )


def checked(space: str, field: str = "space") -> str:
    if not subjects.is_space(space):
        raise InvalidRequest(f"{field}: must be 1 to 64 lower-case letters, digits, _ or -")
    return space
