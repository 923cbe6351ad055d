"""Projecting the log into DuckDB and LanceDB."""
