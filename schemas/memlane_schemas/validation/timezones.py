"""The field type of an IANA time zone."""

from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field

from memlane_schemas.validation.relaxing import request_only


@request_only
def _known(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("must be an IANA time zone, such as Europe/Oslo") from None
    return name


TimeZone = Annotated[str, Field(max_length=64), AfterValidator(_known)]
