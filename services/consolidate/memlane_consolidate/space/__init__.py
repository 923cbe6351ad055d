"""What a run reads of a space, and how it writes to that space."""
