"""The in-memory index of each space, loaded from Lance and kept current from the log."""
