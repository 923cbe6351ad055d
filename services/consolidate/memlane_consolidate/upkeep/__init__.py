"""The steps of a sleep that need no language model."""
