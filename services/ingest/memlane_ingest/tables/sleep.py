"""Tables: sleep runs, and the use of models."""

from memlane_ingest.tables.shapes import Table, View

TABLES: tuple[Table, ...] = ()
VIEWS: tuple[View, ...] = ()
