"""Ranks turns and memories.

For turns it picks candidates, measures signals and applies a fitted score.
"""
