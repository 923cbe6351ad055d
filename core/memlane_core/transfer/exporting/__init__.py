"""Exports a space, or all spaces, as the log, as Parquet or as Markdown."""
