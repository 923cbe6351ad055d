"""The scheduler worker: appends an event when a job is due."""
