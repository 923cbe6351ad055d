"""Finding a credential in the same sentence as its label, or in a call that takes one.

No syntax vouches for such a value, so it has to look much more like a credential than one that
directly follows its label.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from memlane.redaction.labels import Label
from memlane.redaction.values import (
    Span,
    is_code_or_path,
    is_stand_in,
    is_worded,
    looks_like_password,
    looks_random,
    pattern,
)

_AFTER, _BEFORE = 70, 70
# A sentence ends at a stop or with its line, unless that line opens a block. It also goes on if the
# next one is an answer or starts with "It is".
_SENTENCE_END = (
    r"""(?:[.!]["')]? |\? (?=\S+ ))(?![a-z]|It(?:'s| is| was) )|(?<![{:])\n|[\u3002\uff01\uff1f]"""
)
_INNER = r"[!#-%*+\--9?-Z^_a-z~]"
# It ends where the next setting of a query or a connection string begins.
_CANDIDATE = rf"""(?x)(?<!{_INNER})[A-Za-z0-9/+]
    (?:{_INNER}|[&;>](?![\w .-]{{1,40}}=)){{7,}}+=*+(?![(\[:])"""
# A value right after one of these words is that thing, and no credential.
_SOMETHING_ELSE = r"""(?xi)(?:name|id|(?<![a-z])(?:user|login|account|host|server|hash\w*|sha\d*
    |digest|salt|commit|fingerprint|version|build|ticket|request|ref\w*|order|public|file|branch
    |model|code|for|of|on|in|at|from|than|by|like|since))(?:[ ]is|[ ]was)?[\W_]{1,5}$"""
_CALLED = ("connect", "login", "credential", "auth", "sign", "pdo")
_CALL = rf"(?i)(?:{'|'.join(_CALLED)})(?:ion|s|enticate|_?in)?\((?P<arguments>[^()\n]{{1,300}}+)"
# The first argument names the server or the user.
_LATER_STRING = r""",[ ]?(["'])(?P<value>[^\s"']{8,200})\1"""
_HASHED = (
    r"""(?:bcrypt\.hash(?:Sync|pw)?|password_hash|make_password)\(b?(["'])(?P<value>[^\s"']+)\1"""
)
_WORD_AND_NUMBER = r"[A-Za-z]{3,}[_-]?\d{4,}|.*[A-Za-z].*[!#$%&*@^~].*|.*[#$%&*@^~].*[A-Za-z].*"


def _is_random(value: str, shortest: int) -> bool:
    """Names and identifiers can look random as a whole, but not in one unbroken stretch."""
    stretch = max(pattern(r"[-_.]").split(value), key=len)
    is_mixed = not (stretch.islower() or stretch.isupper()) or len(stretch) >= 2 * shortest
    return is_mixed and looks_random(stretch, shortest)


def is_surely_key(value: str) -> bool:
    # An issuer's key with such a prefix is known by its format, so this is the id of something.
    is_other = pattern(r"[a-z]{2,10}_").match(value) or is_stand_in(value) or is_code_or_path(value)
    return len(value) >= 24 and _is_random(value, 16) and not (is_other or is_worded(value))


def is_surely_password(value: str) -> bool:
    if is_stand_in(value):
        return False
    has_digit = pattern(r"\d").search(value)
    is_usual = has_digit and "/" not in value and pattern(_WORD_AND_NUMBER).fullmatch(value)
    is_random = _is_random(value, 9 if has_digit else 12)
    return looks_like_password(value) and bool(is_usual or is_random)


def _sentence_around(text: str, label: Label) -> Span:
    start, end = max(label.start - _BEFORE, 0), label.end + _AFTER
    for stop in pattern(_SENTENCE_END).finditer(text, start, label.start):
        start = stop.end()
    following = pattern(_SENTENCE_END).search(text, label.end, end)
    return start, following.start() if following else end


def in_arguments(text: str, lowered: str) -> Iterator[Span]:
    """Find a password among the strings given to a function that logs in, connects or signs."""
    if "(" in text and any(word in lowered for word in _CALLED):
        for call in pattern(_CALL).finditer(text):
            for string in pattern(_LATER_STRING).finditer(text, *call.span("arguments")):
                if is_surely_password(string["value"]):
                    yield string.span("value")
    if "(" in text and ("bcrypt" in lowered or "password" in lowered):
        for string in pattern(_HASHED).finditer(text):
            if looks_like_password(string["value"]) and not is_stand_in(string["value"]):
                yield string.span("value")


class Surroundings:
    """Judges each value of a text once, since one may lie near a dozen labels."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._verdicts: dict[tuple[int, bool], bool] = {}

    @cached_property
    def _candidates(self) -> list[Span]:
        found = pattern(_CANDIDATE).finditer(self._text)
        values = ((each.start(), each[0].rstrip(".?&;>").removesuffix("**")) for each in found)
        words = pattern("[A-Za-z][a-z]{0,17}")
        return [(at, at + len(value)) for at, value in values if not words.fullmatch(value)]

    def credentials_near(self, label: Label) -> Iterator[Span]:
        if label.kind == "pin" or label.is_everyday_word or not label.is_certain:
            return
        spans, is_password = self._candidates, label.kind == "password"
        first = bisect_left(spans, (label.start - _BEFORE, 0))
        near = spans[first : bisect_left(spans, (label.end + _AFTER, 0), first)]
        if found := [span for span in near if self._is_credential(span, is_password)]:
            opens, closes = _sentence_around(self._text, label)
            for start, end in found:
                if opens <= start < closes and (end <= label.start or start >= label.end):
                    self._verdicts[start, is_password] = False  # It need not be found again.
                    yield start, end

    def _is_credential(self, span: Span, is_password: bool) -> bool:
        start, end = span
        if (verdict := self._verdicts.get((start, is_password))) is None:
            test = is_surely_password if is_password else is_surely_key
            verdict = self._verdicts[start, is_password] = test(self._text[start:end]) and not (
                pattern(_SOMETHING_ELSE).search(self._text, max(start - 24, 0), start)
            )
        return verdict
