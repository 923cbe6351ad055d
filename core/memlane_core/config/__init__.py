"""Settings that several workers read."""
