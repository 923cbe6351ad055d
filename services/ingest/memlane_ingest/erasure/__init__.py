"""Erasing text from the log and from everything derived from it."""
