"""The consolidate worker: sleep, which turns the log into knowledge."""
