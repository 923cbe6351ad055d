"""Readers of coding agents' transcripts, which the hook and the importers share."""
