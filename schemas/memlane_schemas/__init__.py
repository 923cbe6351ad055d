"""Memlane's wire format: events, operations and subjects, each declared once."""

VERSION = "0.3.0"
