"""`memlane doctor`, which checks an installation and says what to do about each fault."""
