"""Printing results for people and for programs."""
