"""What a worker needs as a process: start-up, diagnostics and shutdown."""
