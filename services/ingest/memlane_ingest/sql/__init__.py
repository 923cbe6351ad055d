"""Snapshots of the tables, and the owner's SQL."""
