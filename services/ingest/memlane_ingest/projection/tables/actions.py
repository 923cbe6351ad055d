"""The table of the assistant's actions."""

from dataclasses import asdict

from memlane_ingest.projection.tables.shapes import TEXT, TIME, MirroredTable, Table, View

ACTION_RUNS = MirroredTable(
    "action_runs",
    "What became of the assistant's actions. The calls themselves are in proposals.",
    {
        "id": (TEXT, "The proposal's id."),
        "claimed_at": (TIME, "When it began to run. Null if it never did."),
        "ending": (TEXT, "succeeded, failed, interrupted, denied or expired."),
        "finished_at": (TIME, "When it ended."),
    },
    ("id",),
    lambda state, id: {"id": id, **asdict(state.actions.runs[id])},
)
TABLES: tuple[Table, ...] = (ACTION_RUNS,)
VIEWS: tuple[View, ...] = ()
