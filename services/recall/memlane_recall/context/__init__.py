"""The `context` operation: text for a prompt, within a budget."""
