"""Reading and writing the event log."""
