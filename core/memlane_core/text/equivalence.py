"""Whether two texts claim the same thing. Embeddings alone put opposites side by side."""

import re

from memlane_core.base.hashing import canonical_text
from memlane_core.text.terms import fold, stems

_WORD = re.compile(r"\w+[+#]*")
_NUMBER = re.compile(
    r"\d+(?:[.,:]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twice|half)\b"
)
_NEGATION = re.compile(r"\b(?:not|no|never|none|nor|without|cannot|avoid|stop)\b|n['\u2019]t\b")
_CONTRAST = re.compile(r"\b(?:instead|rather|over|than|before|after|from|replaces?|not)\b")
_NAME = re.compile(r"\b[A-Z]\w*[+#]*")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n\u3002]")
_WIDENING = re.compile(r"\b(?:and|or|but|except|unless|only)\b|(?<!let)['\u2019]s\b")
_OPPOSING_PREFIX = re.compile(r"^(?:un|dis|de|in|im|en|ex|non|anti)(?=\w{2})")
_DIRECTIONS = frozenset("off out up down before after until above below more less".split())
_OPPOSITES = [
    [frozenset(stems(side)) for side in pair.split("/")]
    for pair in """like love enjoy prefer want / hate dislike detest
        add keep start begin / remove drop delete end quit
        allow accept approve / block deny forbid ban reject refuse
        raise increase grow high higher max maximum / lower reduce cut low min minimum
        open / close
        buy / sell
        public / private""".splitlines()
]
_FILLER = frozenset(
    stems(
        """let should must need ought shall will could might maybe perhaps probably really just
        please think propose suggest idea plan going go use now all also"""
    )
)
_SWAPPED_COSINE = 0.92
_SHORTER_COSINE = 0.85


def _order_differs(one: list[str], other: list[str]) -> bool:
    shared = set(one) & set(other)
    orders = ([word for word in dict.fromkeys(words) if word in shared] for words in (one, other))
    return next(orders) != next(orders)


def _names_differ(one: str, other: str) -> bool:
    names, others = ([fold(name) for name in _NAME.findall(text)] for text in (one, other))
    words, other_words = (_WORD.findall(fold(text)) for text in (one, other))
    # A sentence's first word has a capital whether or not it is a name.
    swapped = set(names) - {*other_words, *words[:1]} and set(others) - {*words, *other_words[:1]}
    return bool(swapped) or _order_differs(names, others)


def _opposed(words: set[str], others: set[str]) -> bool:
    """Of the words that only one text has."""
    roots = {_OPPOSING_PREFIX.sub("", word) for word in words}
    return any(_OPPOSING_PREFIX.sub("", word) in roots for word in others) or any(
        (words & left and others & right) or (words & right and others & left)
        for left, right in _OPPOSITES
    )


def at_odds(one: str, other: str) -> bool:
    """Their numbers, names, negation, direction or order differ."""
    a, b = fold(one), fold(other)
    words, others = stems(one), stems(other)
    return bool(
        _NUMBER.findall(a) != _NUMBER.findall(b)
        or bool(_NEGATION.search(a)) != bool(_NEGATION.search(b))
        or _DIRECTIONS & (set(_WORD.findall(a)) ^ set(_WORD.findall(b)))
        or _names_differ(one, other)
        or (_CONTRAST.search(a) and _CONTRAST.search(b) and _order_differs(words, others))
        or _opposed(set(words) - set(others), set(others) - set(words))
    )


def same_claim(earlier: str, later: str, cosine: float) -> bool:
    """`later` says it again in nearly the same words. `cosine` is 0 when it is not known.

    In doubt it does not: a wrong yes would turn away a fact.
    """
    if canonical_text(earlier) == canonical_text(later):
        return True
    before, after = set(stems(earlier)) - _FILLER, set(stems(later)) - _FILLER
    if after - before:
        widened = len(_WIDENING.findall(fold(later))) > len(_WIDENING.findall(fold(earlier)))
        close = cosine >= _SWAPPED_COSINE and not widened
    else:
        close = cosine >= _SHORTER_COSINE or len(after) >= 0.75 * len(before) > 0
    return close and not at_odds(earlier, later)


def undermines(before: str, after: str, *, claim: str) -> bool:
    """Whether editing a text may have changed what it says of a claim that was drawn from it.

    A claim is often in other words than its source, so in doubt it has: this only earns a label.
    """
    kept, words = set(map(canonical_text, _SENTENCE_END.split(after))), set(stems(claim))
    sentences = _SENTENCE_END.split(before)
    shared = [len(words.intersection(stems(sentence))) for sentence in sentences]
    most = max(shared)
    return any(
        2 * n >= most and canonical_text(s) not in kept
        for s, n in zip(sentences, shared, strict=True)
    )
