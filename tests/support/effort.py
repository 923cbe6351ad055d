"""How much work the random and the large tests do."""

from hypothesis import settings


def scaled(count):
    """Return a number of examples, seeds or bytes. `./run test fast` takes a fifth as many."""
    return max(1, count * settings().max_examples // 100)
