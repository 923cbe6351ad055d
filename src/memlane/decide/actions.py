"""Rules: the assistant's actions."""
