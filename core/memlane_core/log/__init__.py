"""Reading and writing the event log."""

# 2.10 brought `sync_interval: always`, and before 2.10.23 a crash could lose a whole stream.
OLDEST_SERVER = (2, 10, 23)
