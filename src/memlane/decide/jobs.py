"""Rules: scheduled jobs."""
