"""Text as keywords. Ingest stores these in Lance, and recall makes the same of a query."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, pairwise
from zlib import crc32

import pyarrow as pa
import Stemmer

# Part of the Lance tables' path: stored terms of another version are never read.
VERSION = 1

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_RUN = re.compile(f"[{_UNSPACED}]+|[^\\W_{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_ACCENT = re.compile("[\u0300-\u036f]")
_STOP = frozenset(
    """a an and are as at be been but by d did do does for from had has have he her him his how i if
    in is it its ll m me my of on or our re s she so t that the their them they this to us ve was we
    were what when where which who why with would you your""".split()
)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare)


@lru_cache(maxsize=100_000)
def _stems_of(run: str) -> tuple[str, ...]:
    if _IS_UNSPACED(run):
        return (*run, *map("".join, pairwise(run)))
    # A stemmer must not be shared between threads, and making one costs little.
    return () if run in _STOP else (Stemmer.Stemmer("english", 0).stemWord(run),)


def stems(text: str) -> list[str]:
    """The words that carry meaning, in order, without case, accents or endings."""
    return list(chain.from_iterable(map(_stems_of, _RUN.findall(fold(text)))))


def terms(text: str) -> list[int]:
    return [crc32(stem.encode()) for stem in stems(text)]


def terms_column(texts: Iterable[str]) -> pa.Array:
    return pa.array([terms(text) for text in texts], pa.list_(pa.uint32()))
