"""Ranking turns: a timeline, a pool of candidates from it, their signals, and a fitted score."""
