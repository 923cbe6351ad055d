"""Rules: sleep runs, and the use of models."""
