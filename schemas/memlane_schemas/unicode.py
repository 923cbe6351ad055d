"""Normalises Unicode text in linear time, and mends the halves of surrogate pairs."""

import re
import unicodedata
from typing import Literal

# The standard library sorts a run of combining marks by insertion, which is quadratic. No mark
# counts as a word character, but two half-width Japanese letters decompose into marks.
_LONG_RUN = re.compile(r"([\W\uff9e\uff9f]{64})")
# This matches an escaped backslash, a whole surrogate pair, or half of one.
_SURROGATES = re.compile(rb"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][0-9a-f]{2}")


def normalize(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """Like `unicodedata.normalize`, but a run of marks longer than any language's is cut up."""
    if text.isascii():
        return text
    return "".join([unicodedata.normalize(form, piece) for piece in _LONG_RUN.split(text)])


def well_formed(text: str) -> str:
    """Replace each lone surrogate, which JSON can hold and UTF-8 cannot.

    JavaScript writes one when it cuts a string in the middle of an emoji.
    """
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def well_formed_json(document: bytes) -> bytes:
    """Do the same to JSON that has not been parsed yet, which strict parsers would refuse."""
    return _SURROGATES.sub(lambda found: found[1] or rb"\ufffd", document)
