"""Computes a space's overview from the live tables, which `sql` would first have to copy."""

from collections import Counter

from memlane_core.domain.projects import scope
from memlane_ingest.projection.database import Database
from memlane_schemas.storage.overview import GetOverview, Overview

_LABELS = 200
# Converting to a time zone is slow, so it is done once a quarter of an hour and not once a row.
_DAYS = """
    WITH happened AS (
        SELECT said_at AS time, 1 AS turns, 0 AS memories, 0 AS tokens, 0 AS cost
        FROM turns WHERE space = $space
        UNION ALL SELECT recorded_at, 0, 1, 0, 0 FROM memories WHERE space = $space
        UNION ALL SELECT recorded_at, 0, 0, prompt_tokens + completion_tokens, coalesce(cost, 0)
        FROM model_usage WHERE space = $space
    ), quarters AS (
        SELECT floor(epoch_ms(time) / 900000) AS quarter, sum(COLUMNS(* EXCLUDE time))
        FROM happened GROUP BY ALL
    )
    SELECT timezone($timezone, to_timestamp(quarter * 900))::DATE AS day,
           sum(COLUMNS(['turns', 'memories', 'tokens']))::BIGINT, sum(cost) AS cost
    FROM quarters GROUP BY ALL ORDER BY day"""
_COUNTS = f"""
    WITH labels AS (
        SELECT kind, list_distinct(tags) AS tags FROM current_memories WHERE space = $space
    ), carried AS (
        SELECT 'kinds' AS field, kind AS name FROM labels
        UNION ALL SELECT 'tags', unnest(tags) FROM labels
    )
    SELECT field, name, count(*) AS memories FROM carried GROUP BY field, name
    QUALIFY row_number() OVER (PARTITION BY field ORDER BY memories DESC, name) <= {_LABELS}
    ORDER BY memories DESC, name"""
_PROJECTS = """
    SELECT project, sum(memories)::BIGINT AS memories FROM (
        SELECT project, 1 AS memories FROM current_memories WHERE space = $space
        UNION ALL SELECT DISTINCT project, 0 FROM turns WHERE space = $space
    ) WHERE project IS NOT NULL GROUP BY project ORDER BY project"""


async def _projects(database: Database, space: str) -> list[dict[str, object]]:
    """Count each project under the first of its spellings."""
    names: dict[str | None, str] = {}
    counts: Counter[str] = Counter()
    for row in (await database.query(_PROJECTS, {"space": space})).to_pylist():
        counts[names.setdefault(scope(row["project"]), row["project"])] += row["memories"]
    return [{"name": name, "memories": count} for name, count in counts.most_common(_LABELS)]


async def of(database: Database, space: str, asked: GetOverview) -> Overview:
    found = {"position": database.position, "days": [], "kinds": [], "tags": [], "projects": []}
    if asked.only != "labels":
        days = await database.query(_DAYS, {"space": space, "timezone": asked.timezone})
        found["days"] = days.to_pylist()
    if asked.only != "days":
        counts = (await database.query(_COUNTS, {"space": space})).to_pylist()
        for field in ("kinds", "tags"):
            found[field] = [row for row in counts if row["field"] == field]
        found["projects"] = await _projects(database, space)
    return Overview.model_validate(found)
