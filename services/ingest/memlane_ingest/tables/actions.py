"""Tables: the assistant's actions."""

from memlane_ingest.tables.shapes import Table, View

TABLES: tuple[Table, ...] = ()
VIEWS: tuple[View, ...] = ()
