"""Tables of turns and threads."""

from memlane_core.domain.state import State
from memlane_core.domain.turns import TURN_ROWS
from memlane_ingest.projection.tables.shapes import INTEGER, TEXT, MirroredTable, Row, Table, View

_COMMENTS = {
    "ordinal": "Numbers the space's versions from 0, in log order.",
    "thread": "The conversation.",
    "id": "Unique in its thread.",
    "role": "user, assistant, system or tool.",
    "speaker": "A name, if one was given.",
    "said_at": "When it was said.",
    "text": "What was said, without any recalled context.",
    "project": "Its scope; null is global.",
    "title": "The thread's title as given with this turn.",
    "source": "The program that published it.",
    "utc_offset": "The speaker's offset from UTC, in minutes.",
    "at_inferred": "said_at is an estimate.",
    "synthetic": "A program wrote it; it is never recalled.",
    "partial": "It was cut off.",
    "position": "Where it is in the log.",
    "recorded_at": "When the log received it.",
    "sequence": "Its message in this log. Differs from position only after a restore.",
    "first": "The ordinal of the turn's first version. Orders turns said at the same time.",
    "replaces": "The ordinal of the version that this edits, or -1.",
    "key": "A hash of thread and id.",
    "text_hash": "A hash of the text.",
    "digest": "The key of its vectors in Lance.",
    "metadata": "A JSON object, or null. Read a value with (metadata->>'name').",
    "tags": "Free labels.",
    "labels": "Hashes of its tags and metadata, which recall filters by.",
}


def _summary(state: State, thread: str) -> Row | None:
    summary = state.threads.summaries.get(thread)
    return summary.model_dump() if summary else None


TURN_VERSIONS = Table(
    "turn_versions",
    "Every version of every turn. An edit adds a row.",
    {column.name: (column.type, _COMMENTS[column.name]) for column in TURN_ROWS},
)
TABLES = (
    TURN_VERSIONS,
    MirroredTable(
        "cold_turns",
        "Turns that have given up their vectors.",
        {"key": (INTEGER, "Joins turn_versions.key.")},
        ("key",),
        lambda state, key: {"key": key} if key in state.threads.cold else None,
    ),
    MirroredTable(
        "thread_summaries",
        "The latest summary of each summarised thread.",
        {
            "thread": (TEXT, "The conversation."),
            "through": (TEXT, "The id of the last turn that it covers."),
            "text": (TEXT, "The summary."),
        },
        ("thread",),
        _summary,
    ),
)
VIEWS = (
    View(
        "current_turn_versions",
        "The rows of turn_versions that no edit has replaced.",
        """SELECT * FROM turn_versions v
           ANTI JOIN (SELECT space, replaces FROM turn_versions WHERE replaces >= 0) edits
           ON edits.space = v.space AND edits.replaces = v.ordinal""",
    ),
    View(
        "hot_turns",
        "The rows of current_turn_versions that are not cold.",
        "SELECT * FROM current_turn_versions ANTI JOIN cold_turns USING (space, key)",
    ),
    View(
        "turns",
        "Each turn as it now stands. Columns are those of turn_versions.",
        """SELECT space, thread, id, role, speaker, said_at, text, project, source, synthetic,
                  replaces >= 0 AS edited, position, recorded_at, "first" AS ordinal,
                  metadata, tags
           FROM current_turn_versions""",
    ),
    View(
        "threads",
        "One row a conversation.",
        """SELECT space, thread, arg_max(title, ordinal) AS title,
                  arg_max(project, ordinal) AS project, count(DISTINCT key) AS turns,
                  min(said_at) AS started_at, max(said_at) AS last_at
           FROM turn_versions GROUP BY space, thread""",
    ),
)
