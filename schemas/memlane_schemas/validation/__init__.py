"""Validation that the topics share."""
