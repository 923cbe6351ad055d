"""The recall worker, which answers every read of a space from an index in its own memory."""
