"""Failures that callers can tell apart. `code` is the NATS service error code and HTTP status."""


class MemlaneError(Exception):
    code = 500


class InvalidRequest(MemlaneError):
    code = 400


class Forbidden(MemlaneError):
    code = 403


class NotFound(MemlaneError):
    code = 404


class Conflict(MemlaneError):
    code = 409


class TooLarge(MemlaneError):
    code = 413


class Unavailable(MemlaneError):
    """Nothing answered in time. Trying again may work."""

    code = 503


def from_code(code: int, message: str) -> MemlaneError:
    kinds = {kind.code: kind for kind in MemlaneError.__subclasses__()}
    return kinds.get(code, MemlaneError)(message)
