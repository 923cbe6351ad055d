"""Vectors, embedders and the Lance tables that ingest writes and recall reads."""
