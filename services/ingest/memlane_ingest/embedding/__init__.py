"""Embedding stored texts, and keeping their vectors."""
