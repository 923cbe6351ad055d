"""Small building blocks that depend on nothing else: arrays, hashes and times."""
