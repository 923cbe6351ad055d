"""Every DuckDB table and view."""

from memlane_ingest.projection.tables import actions, erasure, events, jobs, memories, sleep, turns
from memlane_ingest.projection.tables.shapes import AppendedTable, MirroredTable, Table, View

_TOPICS = (events, turns, memories, jobs, sleep, actions, erasure)
TABLES: list[Table] = [table for topic in _TOPICS for table in topic.TABLES]
VIEWS: list[View] = [view for topic in _TOPICS for view in getattr(topic, "VIEWS", ())]
APPENDED = [table for table in TABLES if isinstance(table, AppendedTable)]
MIRRORED = {table.name: table for table in TABLES if isinstance(table, MirroredTable)}
