"""Rules: erasure."""
