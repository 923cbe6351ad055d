"""Imports conversations, notes and Memlane's own exports."""
