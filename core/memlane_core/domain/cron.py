"""Works out when a job comes due. Each such time is called a slot."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from croniter import CroniterError, croniter

from memlane.errors import InvalidRequest
from memlane_core.base.times import stored_zone
from memlane_schemas.jobs import JobSpec

_LONGEST_CLOCK_CHANGE = timedelta(hours=2)
_HOURS = 1
_NICKNAMES = "@hourly @daily @midnight @weekly @monthly @yearly @annually".split()


def _instants(wall: datetime, zone: ZoneInfo, *, hourly: bool) -> Iterator[datetime]:
    """Yield the instants at which a wall-clock time falls.

    A time that the clock skips is moved forward by the length of the gap. A time that the clock
    repeats comes once, unless the job runs every hour and would otherwise stall.
    """
    for fold in (0, 1) if hourly else (0,):
        instant = wall.replace(tzinfo=zone, fold=fold).astimezone(UTC)
        if not hourly or instant.astimezone(zone).replace(tzinfo=None) == wall:
            yield instant


@lru_cache(maxsize=8192)  # The scheduler asks again for all of a space's jobs at each message.
def _cron_slot(cron: str, zone: ZoneInfo, time: datetime, *, later: bool) -> datetime:
    """Return the first slot after `time`, or the last one up to it.

    croniter is given wall-clock times only, so that `_instants` decides what a clock change means.
    """
    around = (time - _LONGEST_CLOCK_CHANGE, time + _LONGEST_CLOCK_CHANGE)
    offsets = [moment.astimezone(zone).utcoffset() or timedelta() for moment in around]
    start, limit = sorted(offsets, reverse=not later)
    plain = time.astimezone(UTC).replace(tzinfo=None)
    walls = croniter(cron, plain + start + timedelta(seconds=-1 if later else 1))
    hourly = walls.expanded[_HOURS] == ["*"]
    found: list[datetime] = []
    while True:
        wall = walls.get_next(datetime) if later else walls.get_prev(datetime)
        found += [at for at in _instants(wall, zone, hourly=hourly) if (at > time) == later]
        if found:
            nearest = min(found) if later else max(found)
            # Around a clock change, the order of wall times is not that of instants.
            bound = nearest.replace(tzinfo=None) + limit
            if wall >= bound if later else wall <= bound:
                return nearest


def next_slot(spec: JobSpec, added_at: datetime, after: datetime) -> datetime | None:
    if spec.cron:
        return _cron_slot(spec.cron, stored_zone(spec.timezone), after, later=True)
    if spec.every:
        step = timedelta(seconds=spec.every)
        return added_at + step * (max((after - added_at) // step, 0) + 1)
    return spec.at if spec.at and spec.at > after else None


def latest_slot(spec: JobSpec, added_at: datetime, now: datetime) -> datetime:
    """Return the latest slot of a job that is due. It stands for all the slots that were missed."""
    if spec.cron:
        return _cron_slot(spec.cron, stored_zone(spec.timezone), now, later=False)
    if spec.every:
        step = timedelta(seconds=spec.every)
        return added_at + step * ((now - added_at) // step)
    return spec.at or now


def check_cron(cron: str, now: datetime) -> None:
    fields = cron.lower().split()
    if len(fields) != 5 and cron.lower() not in _NICKNAMES:
        raise InvalidRequest("cron: needs five fields: minute, hour, day, month and weekday")
    if any(part.startswith("r") for field in fields for part in field.split(",")):
        raise InvalidRequest("cron: random fields are not allowed, since replicas would disagree")
    try:
        _cron_slot(cron, ZoneInfo("UTC"), now, later=True)
    except (CroniterError, ValueError) as error:
        raise InvalidRequest(
            f"cron: the schedule is invalid or never comes due ({error})"
        ) from None
