"""The ingest worker, which turns commands into events and projects events into
DuckDB and LanceDB.
"""
