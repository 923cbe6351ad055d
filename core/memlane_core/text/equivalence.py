"""Compares texts. Only `same_statement` may make two memories one.

`rephrases` and `at_odds` are guesses, so nothing that is stored is merged or erased on their word.
"""

import re

from memlane_core.base.hashing import canonical_text
from memlane_core.text.sentences import sentences
from memlane_core.text.terms import fold, stems
from memlane_schemas.unicode import normalize

# Spacing can matter in code and between quotation marks.
_VERBATIM = re.compile(r"[\n\t`\"\u201c]|(?<!\w)'")
_APOSTROPHE = re.compile(r"(?<=\w)\u2019(?=\w)")
_FULL_STOP = re.compile(r"(?<=\w)[.\u3002]\Z")
# Words that stemming and folding would blur: those with a sign, a digit or an accent, and units.
_EXACT = re.compile(r"[^a-zA-Z']|^(?=.{2,3}$).+[A-Z]")
_WORD = re.compile(r"\w+[+#]*")
_NUMBER = re.compile(
    r"\d+(?:[.,:]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twice|half)\b"
)
_NEGATION = re.compile(r"\b(?:not|no|never|none|nor|without|cannot|avoid|stop)\b|n['\u2019]t\b")
_CONTRAST = re.compile(
    r"\b(?:instead|rather|over|than|before|after|from|replaces?|not|then)\b|,.*,"
)
_NAME = re.compile(r"\b[A-Z]\w*[+#]*")
_WIDENING = re.compile(r"\b(?:and|or|but|except|unless|only)\b|(?<!let)['\u2019]s\b")
_OPPOSING_PREFIX = re.compile(r"^(?:un|dis|de|in|im|en|ex|non|anti)(?=\w{2})")
_QUALIFIERS = frozenset(
    """off out up down before after until above below more less
    much many few some most often rarely sometimes usually""".split()
)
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
# An idea is a sentence or a paragraph. Longer texts are too rich to be guessed alike.
_LONGEST_GUESSED = 4_000


def statement(text: str) -> str:
    """Return the text without the differences that cannot carry meaning.

    Those are Unicode form, the style of an apostrophe, spacing in prose and a closing full stop.
    Case, accents, signs and word order all can: `Mb` is not `MB`, and `.5` is not `5`.
    """
    text = _APOSTROPHE.sub("'", normalize("NFC", text).strip())
    return _FULL_STOP.sub("", text if _VERBATIM.search(text) else " ".join(text.split()))


def same_statement(one: str, other: str) -> bool:
    return statement(one) == statement(other)


def _exact_words(text: str) -> set[str]:
    words = (word.rstrip(".,;:!?") or word for word in statement(text).split())
    return {word for word in words if _EXACT.search(word)}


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
    """Tell whether a word in one set is the opposite of a word in the other."""
    roots = {_OPPOSING_PREFIX.sub("", word) for word in words}
    return any(_OPPOSING_PREFIX.sub("", word) in roots for word in others) or any(
        (words & left and others & right) or (words & right and others & left)
        for left, right in _OPPOSITES
    )


def at_odds(one: str, other: str) -> bool:
    """Tell whether two texts differ in numbers, signs, names, negation, degree or order."""
    if max(len(one), len(other)) > _LONGEST_GUESSED:
        return not same_statement(one, other)
    a, b = fold(one), fold(other)
    words, others = stems(one), stems(other)
    return bool(
        _NUMBER.findall(a) != _NUMBER.findall(b)
        or bool(_NEGATION.search(a)) != bool(_NEGATION.search(b))
        or _QUALIFIERS & (set(_WORD.findall(a)) ^ set(_WORD.findall(b)))
        or _names_differ(one, other)
        or _exact_words(one) != _exact_words(other)
        or (_CONTRAST.search(a) and _CONTRAST.search(b) and _order_differs(words, others))
        or _opposed(set(words) - set(others), set(others) - set(words))
    )


def rephrases(earlier: str, later: str, cosine: float) -> bool:
    """Tell whether `later` brings up an idea again in nearly the same words.

    `cosine` is 0 when it is not known. In doubt the answer is no: a wrong yes turns away a fact.
    """
    if same_statement(earlier, later):
        return True
    if max(len(earlier), len(later)) > _LONGEST_GUESSED:
        return False
    before, after = set(stems(earlier)) - _FILLER, set(stems(later)) - _FILLER
    if after - before:
        widened = len(_WIDENING.findall(fold(later))) > len(_WIDENING.findall(fold(earlier)))
        close = cosine >= _SWAPPED_COSINE and not widened
    else:
        close = cosine >= _SHORTER_COSINE or len(after) >= 0.75 * len(before) > 0
    return close and not at_odds(earlier, later)


def undermines(before: str, after: str, *, claim: str) -> bool:
    """Tell whether an edit may have changed what a text says about a claim that was drawn from it.

    A claim is often worded differently from its source, so in doubt the answer is yes. The claim is
    only labelled as a result.
    """
    kept, words = set(map(canonical_text, sentences(after))), set(stems(claim))
    said = sentences(before)
    shared = [len(words.intersection(stems(sentence))) for sentence in said]
    most = max(shared, default=0)
    return any(
        2 * n >= most and canonical_text(s) not in kept for s, n in zip(said, shared, strict=True)
    )
