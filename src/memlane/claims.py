"""Whether two texts claim the same thing."""

import re

from memlane.hashing import plain
from memlane.terms import fold, stems

_NUMBER = re.compile(
    r"\d+(?:[.,:]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twice|half)\b"
)
_NEGATION = re.compile(r"\b(?:not|no|never|none|nor|without|cannot|avoid|stop)\b|n['\u2019]t\b")
_CONTRAST = re.compile(r"\b(?:instead|rather|over|than|before|after|from|replaces?|not)\b")
_NAME = re.compile(r"(?<![.!?]\s)(?<!^)\b[A-Z]\w+")
_OPPOSING_PREFIX = re.compile(r"^(?:un|dis|de|in|im|en|ex|non|anti)(?=\w{2})")


def _names_differ(one: str, other: str) -> bool:
    return any(fold(name) not in fold(other) for name in _NAME.findall(one))


def _sides_swapped(one: list[str], other: list[str]) -> bool:
    shared = set(one) & set(other)
    orders = ([word for word in dict.fromkeys(words) if word in shared] for words in (one, other))
    return next(orders) != next(orders)


def at_odds(one: str, other: str) -> bool:
    """Their numbers, names or negation differ, which embeddings barely notice."""
    a, b = fold(one), fold(other)
    if _NUMBER.findall(a) != _NUMBER.findall(b):
        return True
    if bool(_NEGATION.search(a)) != bool(_NEGATION.search(b)):
        return True
    if _names_differ(one, other) and _names_differ(other, one):
        return True
    words, others = stems(one), stems(other)
    if _CONTRAST.search(a) and _CONTRAST.search(b) and _sides_swapped(words, others):
        return True
    roots = {_OPPOSING_PREFIX.sub("", word) for word in set(words) - set(others)}
    return any(_OPPOSING_PREFIX.sub("", word) in roots for word in set(others) - set(words))


def same_claim(one: str, other: str, cosine: float) -> bool:
    """The same, or nearly the same, words. `cosine` is 0 when it is not known."""
    if plain(one) == plain(other):
        return True
    a, b = set(stems(one)), set(stems(other))
    if a - b and b - a:  # a swapped word can turn the meaning round, so it takes more
        close = cosine >= 0.9
    else:
        close = cosine >= 0.85 or len(a & b) >= 0.7 * len(a | b) > 0
    return close and not at_odds(one, other)
