"""A small vector for each of many words in many languages, whichever embedder is in use.

A sentence's one vector follows its main subject, and loses what is said in passing. Its words keep
that. `./run train statements.fit_lexicon` makes the table.
"""

import re
import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlane_core.base.arrays import Ints

PATH = Path(__file__).with_name("fitted") / "lexicon.npz"
BOUNDARY, UNKNOWN = 0, 1
"""The first two rows. The words follow, with the commonest first."""
SCALE = 16
"""A vector's numbers are about this large."""

# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[^\W\u3040-\u9fff]+|\S")
_PLAIN = str.maketrans(
    "123456789\u2019\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d\uff1a\uff1f",
    "000000000'" + '"' * 7 + ":?",
)
_MOST_CHARACTERS = 600


def words(text: str) -> list[str]:
    """Split a text into words and marks. All digits are alike, and so are all quotation marks."""
    return _WORD.findall(text[:_MOST_CHARACTERS].translate(_PLAIN))


def hashes(found: Iterable[str]) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(word.lower().encode()) for word in found], np.uint32)


class Lexicon(NamedTuple):
    hashes: NDArray[np.uint32]
    """In ascending order."""
    rows: NDArray[np.int32]
    """The row of the word that has each hash."""
    vectors: NDArray[np.int8]

    def find(self, found: Iterable[str]) -> Ints:
        wanted = hashes(found)
        places = self.hashes.searchsorted(wanted)
        known = self.hashes.take(places, mode="clip") == wanted
        return np.where(known, self.rows.take(places, mode="clip"), UNKNOWN)


@cache
def load() -> Lexicon:
    with np.load(PATH) as stored:
        return Lexicon(*(stored[name] for name in Lexicon._fields))
