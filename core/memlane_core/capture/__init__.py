"""Turning what the hook, the chat proxy and importers see into the same turns."""
