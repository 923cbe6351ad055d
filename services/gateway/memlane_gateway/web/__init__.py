"""The owner's web page. It is a client of the public HTTP API like any other."""
