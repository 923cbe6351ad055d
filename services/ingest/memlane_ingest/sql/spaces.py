"""Lists spaces with their users and sizes, from the live tables."""

from collections.abc import Sequence

from memlane_ingest.projection.database import Database
from memlane_schemas import subjects
from memlane_schemas.spaces import ListSpaces, Spaces, SpaceSummary

_MATCHING = f"""
    FROM spaces WHERE $space IN (space, '{subjects.ALL}') AND ("user" IS NOT NULL OR NOT $users)"""
_PAGE = f"""
    WITH page AS (SELECT space, "user", shared {_MATCHING} AND space > $after
                  ORDER BY space LIMIT $limit)
    SELECT page.*, coalesce(turns, 0) AS turns, coalesce(memories, 0) AS memories, last_at FROM page
    LEFT JOIN (SELECT space, count(*) FILTER (replaces < 0) AS turns, max(said_at) AS last_at
               FROM turn_versions SEMI JOIN page USING (space) GROUP BY space) USING (space)
    LEFT JOIN (SELECT space, count(*) AS memories
               FROM current_memories SEMI JOIN page USING (space) GROUP BY space) USING (space)
    ORDER BY space"""


async def of_shard(database: Database, space: str, asked: ListSpaces) -> Spaces:
    """List a shard's spaces. One more than the limit tells `merged` that there is a next page."""
    position, matching = database.position, {"space": space, "users": asked.users}
    total = await database.query(f"SELECT count(*) AS total {_MATCHING}", matching)
    rows = await database.query(
        _PAGE, matching | {"after": asked.cursor or "", "limit": asked.limit + 1}
    )
    spaces = tuple(map(SpaceSummary.model_validate, rows.to_pylist()))
    return Spaces(spaces=spaces, total=total["total"][0].as_py(), position=position)


def merged(parts: Sequence[Spaces], limit: int) -> Spaces:
    spaces = sorted((each for part in parts for each in part.spaces), key=lambda each: each.space)
    return Spaces(
        spaces=tuple(spaces[:limit]),
        next=spaces[limit - 1].space if len(spaces) > limit else None,
        total=sum(part.total for part in parts),
        position=min(part.position for part in parts),
    )
