"""The recall worker: every question to a space, answered from an index in this process."""
