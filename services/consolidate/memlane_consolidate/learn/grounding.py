"""Whether what a model wrote is borne out by what it was shown."""

import re
from collections.abc import Iterable, Sequence

from memlane_consolidate.words import names, opens_a_sentence
from memlane_core.text.sentences import sentences
from memlane_core.text.terms import fold, stems

_LEAST_QUOTED_WORDS = 2
_WORD = re.compile(r"\w+")
_NUMBER = re.compile(r"\d+")
_THOUSANDS = re.compile(r"(?<=\d)[,\u202f](?=\d{3}\b)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# The model is told to work dates out, so these need not be in the source.
_DATE = re.compile(
    rf"\b\d{{4}}-\d\d(?:-\d\d)?\b|\b\d\d?(?:st|nd|rd|th)? {_MONTH}\b|\b{_MONTH} \d\d?(?!\d)"
    r"|\b(?:19|20)\d\d\b"
)
_SPELLED = "zero one two three four five six seven eight nine ten eleven twelve".split()
_DENIAL = r"(?:\b(?:not|never|no longer|no|cannot|stopped|quit)|n['\u2019]t)"
_DENIED = re.compile(rf"{_DENIAL} (?:(?:really|even|ever|a|an|the|any|to|be|have) )*(\w+)")
_DENYING = re.compile(rf"{_DENIAL}\b|\b(?:without|avoid|dislike|hate|left|former|used to|free)")
_FRAME = frozenset(stems("user speaker person assistant"))


def find_quote(quote: str, text: str) -> str | None:
    """The text's own spelling of the quote. Models tidy case, spacing and punctuation."""
    words = _WORD.findall(quote)
    if len(stems(quote)) < min(_LEAST_QUOTED_WORDS, len(stems(text))) or not words:
        return None
    if len(words) == 1 and not quote.isascii():  # a script without spaces
        return words[0] if words[0] in text else None
    edge = r"\b" if quote.isascii() else ""
    found = re.search(edge + r"\W{1,8}".join(map(re.escape, words)) + edge, text, re.IGNORECASE)
    return found[0] if found else None


def _numbers(text: str) -> set[int]:
    digits = {int(number[:18]) for number in _NUMBER.findall(_THOUSANDS.sub("", text))}
    return digits | {_SPELLED.index(word) for word in _WORD.findall(text) if word in _SPELLED[2:]}


def is_borne_out(claim: str, source: str, context: Iterable[str] = (), share: float = 0.5) -> bool:
    """Its numbers and `share` of its words are in the source, and its names there or nearby."""
    near = {stem for text in (source, *context) for stem in stems(text)}
    named = list(names(claim))
    if any(not near.issuperset(stems(n)) for n, at in named if not opens_a_sentence(claim, at)):
        return False
    undated, folded = _DATE.sub(" ", fold(claim)), fold(source)
    allowed = _numbers(folded) | ({1} if re.search(r"\b(?:an?|one|first)\b", folded) else set())
    if not _numbers(undated) <= allowed:
        return False
    known_names = {stem for name, _ in named for stem in stems(name)} & near
    words, own = set(stems(undated)) - _FRAME, set(stems(source))
    words -= known_names - own
    return bool(words) and len(words & own) >= share * len(words)


def _denied(text: str) -> set[str]:
    return {stem for word in _DENIED.findall(fold(text)) for stem in stems(word)}


def _flips_a_denial(claim: str, said: str) -> bool:
    """As when `I don't eat meat` is quoted as `eat meat`, and becomes `Ada eats meat`."""
    return any(
        not _DENYING.search(fold(affirming)) and not _denied(denying).isdisjoint(stems(affirming))
        for denying, affirming in ((said, claim), (claim, said))
    )


def is_faithful(statement: str, quote: str, text: str, context: Sequence[str]) -> bool:
    """Of one statement, drawn from these words of a turn."""
    around = next((sentence for sentence in sentences(text) if quote in sentence), quote)
    # Led by a word, so that a name at its start is checked as one.
    borne_out = is_borne_out(f"that {statement}", text, context, share=0.4)
    return borne_out and not _flips_a_denial(statement, around)
