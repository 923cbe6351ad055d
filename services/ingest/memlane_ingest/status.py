"""A shard's status, and that of several added up."""

from collections.abc import Sequence

from memlane_ingest.backlog import Backlog
from memlane_ingest.database import Database
from memlane_schemas import subjects
from memlane_schemas.projections import ProjectionStatus, SetAside

_SHOWN = 10
_COUNTED_EXACTLY = 16
_WITHIN = f"($space = '{subjects.ALL}' OR space = $space)"
_COUNTS = f"""SELECT
    (SELECT count(*) FROM spaces WHERE {_WITHIN}) AS spaces,
    (SELECT count(*) FROM turns WHERE {_WITHIN}) AS turns,
    (SELECT count(*) FROM hot_turns
     WHERE {_WITHIN} AND NOT list_contains($unchecked::VARCHAR[], space)) AS hot_turns,
    (SELECT count(*) FROM memories WHERE {_WITHIN} AND status = 'active') AS memories,
    (SELECT count(*) FROM set_aside WHERE {_WITHIN}) AS set_aside"""


async def of_shard(
    database: Database,
    backlog: Backlog,
    space: str,
    head: int,
    problems: list[str],
    erasing: set[str],
) -> ProjectionStatus:
    log_lag = max(head - database.position, 0) + sum(space in (e, subjects.ALL) for e in erasing)
    unchecked = sorted(name for name in backlog.outstanding if space in (name, subjects.ALL))
    [counts] = (await database.query(_COUNTS, {"space": space, "unchecked": unchecked})).to_pylist()
    waiting = len(unchecked)
    for name in unchecked[:_COUNTED_EXACTLY]:
        missing, hot = await backlog.measure(name)
        waiting += max(missing - 1, 0)
        counts["hot_turns"] += hot
    latest = await database.query(
        f"SELECT * FROM set_aside WHERE {_WITHIN} ORDER BY position DESC LIMIT {_SHOWN}",
        {"space": space},
    )
    return ProjectionStatus(
        **counts,
        position=head,
        lag=log_lag + waiting,
        log_lag=log_lag,
        embedding_backlog=waiting,
        latest_set_aside=tuple(map(SetAside.model_validate, latest.to_pylist())),
        problems=tuple(problems[:_SHOWN]),
    )


def total(parts: Sequence[ProjectionStatus]) -> ProjectionStatus:
    summed = ("embedding_backlog", "spaces", "turns", "hot_turns", "memories", "set_aside")
    sums = {name: sum(getattr(part, name) for part in parts) for name in summed}
    log_lag = max(part.log_lag for part in parts)
    set_aside = [event for part in parts for event in part.latest_set_aside]
    return ProjectionStatus(
        **sums,
        position=max(part.position for part in parts),
        lag=log_lag + sums["embedding_backlog"],
        log_lag=log_lag,
        latest_set_aside=tuple(sorted(set_aside, key=lambda event: -event.position)[:_SHOWN]),
        problems=tuple(dict.fromkeys(problem for part in parts for problem in part.problems)),
    )
