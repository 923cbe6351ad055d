"""Unicode normalisation in time that is linear in the text."""

import re
import unicodedata
from typing import Literal

# The standard library sorts a run of combining marks by insertion, which is quadratic. No mark
# counts as a word character, but two half-width Japanese letters decompose into marks.
_LONG_RUN = re.compile(r"([\W\uff9e\uff9f]{64})")


def normalize(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """Like `unicodedata.normalize`, but a run of marks longer than any language's is cut up."""
    if text.isascii():
        return text
    return "".join([unicodedata.normalize(form, piece) for piece in _LONG_RUN.split(text)])
