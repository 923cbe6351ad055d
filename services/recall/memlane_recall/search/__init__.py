"""The `recall` operation: from ranked rows to the hits of a reply."""
