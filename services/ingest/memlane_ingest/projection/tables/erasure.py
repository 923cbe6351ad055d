"""The tables and views about erasure."""

from memlane_core.domain.state import State
from memlane_ingest.projection.tables.shapes import (
    INTEGER,
    TEXT,
    TIME,
    MirroredTable,
    Row,
    Table,
    View,
)


def _erasure(state: State, erasure_id: str) -> Row:
    order = state.erasures.orders[erasure_id]
    return {
        "id": erasure_id,
        "of": order.ordered.of,
        "position": order.stamp.position,
        "ordered_at": order.stamp.at,
        "finished_at": order.finished and order.finished.at,
    }


UNSWEPT = Table(
    "unswept",
    "Messages that hold a credential or an erased turn, and are about to be replaced.",
    {"sequence": (INTEGER, "The message.")},
)
TABLES = (
    MirroredTable(
        "erasures",
        "When something was erased. What it was is not kept.",
        {
            "id": (TEXT, "Unique in its space."),
            "of": (TEXT, "turn, thread, memory, space, or turns past an age."),
            "position": (INTEGER, "Where its order is in the log."),
            "ordered_at": (TIME, "When the owner asked."),
            "finished_at": (TIME, "When the last copy was gone."),
        },
        ("id",),
        _erasure,
    ),
    UNSWEPT,
)
VIEWS = (
    View(
        "spaces",
        "Every space with its settings and user, except those that were erased and not used since.",
        """SELECT * FROM space_settings
           LEFT JOIN (SELECT DISTINCT space, "user" FROM events WHERE "user" IS NOT NULL)
           USING (space)
           WHERE space NOT IN (SELECT space FROM erasures WHERE "of" = 'space') OR space IN (
               SELECT space FROM turn_versions UNION SELECT space FROM changes
               WHERE split_part(type, '.', 1) IN ('memory', 'block', 'proposal')
                  OR type LIKE 'job.added.%')""",
    ),
)
