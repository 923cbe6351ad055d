"""The ingest worker. It turns commands into events, and events into DuckDB and Lance tables."""
