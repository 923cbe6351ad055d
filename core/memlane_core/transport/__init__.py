"""Serving operations over NATS, and the leases and keys that are kept there."""
