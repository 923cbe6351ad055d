"""The ingest worker: commands into events, and events into DuckDB and LanceDB."""
