"""Times as whole microseconds, which compare exactly and fit in arrays."""

from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY = 86_400_000_000
NEVER = 2**62
_MICROSECOND = timedelta(microseconds=1)


def micros(time: datetime) -> int:
    return (time - EPOCH) // _MICROSECOND


def from_micros(count: int) -> datetime:
    return EPOCH + timedelta(microseconds=count)


def day_of(count: int) -> int:
    """Return the start of the time's UTC day.

    Decay uses it, so that scores stay the same between calls.
    """
    return count - count % DAY


def stored_zone(name: str | None) -> ZoneInfo:
    """Return a stored time zone, or UTC if this host does not know it."""
    try:
        return ZoneInfo(name or "UTC")
    except (LookupError, ValueError, OSError):
        return ZoneInfo("UTC")


@cache
def machine_zone_name() -> str:
    """Name the time zone of the spaces that have none of their own."""
    import tzlocal

    try:
        return (tzlocal.get_localzone_name() or "UTC").replace("Etc/UTC", "UTC")
    except (LookupError, ValueError, OSError):  # The system's settings contradict each other.
        return "UTC"


def now() -> datetime:
    return datetime.now(UTC)
