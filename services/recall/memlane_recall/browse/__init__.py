"""The operations that list and read a space without searching it."""
