"""Turns text into keyword terms.

Ingest stores them in Lance, and recall makes them from a query.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING, TypeVar
from zlib import crc32

import Stemmer

from memlane.folding import fold as fold

if TYPE_CHECKING:
    import pyarrow as pa

Made = TypeVar("Made")

# This is part of the Lance tables' path, so terms and flags of another version are never read.
VERSION = 5

# A stored term's two lowest bits describe its sentence.
PERSONAL = 1
ASKED = 2
FLAGS = PERSONAL | ASKED

_LONGEST_WORD = 24
_WORDS_KEPT = 60_000
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
)
_LETTER = f"[^\\W_{_UNSPACED}]"


def _marks(first: int, end: int) -> str:
    found = (c for c in map(chr, range(first, end)) if unicodedata.category(c)[0] == "M")
    return re.sub(f"[{_UNSPACED}]", "", "".join(found))


# To `re` a vowel sign is no letter. It tests characters past U+FFFF one by one, so those wait
# behind a look-ahead.
_MARK = f"(?:[{_marks(0x300, 0x10000)}]|(?=[^\\x00-\uffff])[{_marks(0x10000, 0x1F000)}])"
_WORD = f"{_LETTER}++(?:{_MARK}{_LETTER}*+)*+"
RUN = re.compile(f"[{_UNSPACED}]+|{_WORD}")
COMPOUND = re.compile(rf"(?<!{_LETTER})(?<!{_MARK}){_WORD}(?:[-_./:@\\]{{1,3}}{_WORD})++")
_JOINT = re.compile(r"[-_./:@\\]\w")
_SENTENCE = re.compile("[^.!?\n\u3002]+[.!?\u3002]*")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_DRAWN_OUT = re.compile(r"([a-z])\1{2,}$")
_ORDINAL = re.compile(r"(\d+)(?:st|nd|rd|th)")
_STOP = frozenset(
    """a an and are as at be been but by d did do does for from had has have he her him his how i if
    in is it its ll m me my of on or our re s she so t that the their them they this to us ve was we
    were what when where which who why with would you your im ive u ur""".split()
)
_FIRST_PERSON = frozenset("i im ive me my we our".split())
# What a stemmer cannot know: irregular forms, and how people shorten words in messages.
_FORMS = """
    go:went,gone buy:bought win:won meet:met take:took,taken make:made get:got,gotten see:saw,seen
    give:gave,given run:ran write:wrote,written eat:ate,eaten feel:felt find:found bring:brought
    begin:began,begun build:built come:came choose:chose,chosen draw:drew,drawn drive:drove,driven
    fly:flew,flown grow:grew,grown hear:heard hold:held keep:kept lose:lost pay:paid say:said
    sing:sang,sung sell:sold send:sent spend:spent speak:spoke,spoken teach:taught tell:told
    think:thought wear:wore,worn break:broke,broken catch:caught drink:drank swim:swam ride:rode
    sleep:slept learn:learnt forget:forgot,forgotten child:children,kid,kids person:people,ppl
    woman:women man:men favorite:favourite,favourites,fav,favs,fave,faves birthday:bday
    picture:pic,pics girlfriend:gf boyfriend:bf tomorrow:tmrw,tmr appointment:appt family:fam
    university:uni vacation:vacay conversation:convo because:bc,cuz,coz mother:mom,mum father:dad
    color:colour,colours message:msg want:wanna about:abt tonight:tonite brother:bro sister:sis"""
_USUAL_FORM = {
    form: usual
    for usual, _, forms in (entry.partition(":") for entry in _FORMS.split())
    for form in forms.split(",")
}


class _WordCache(dict[str, Made]):
    """Caches a function of a word. Unlike `lru_cache` it skips long keys, such as a pasted file."""

    def __init__(self, make: Callable[[str], Made]) -> None:
        self._make = make

    def __missing__(self, run: str) -> Made:
        made = self._make(run)
        if len(self) > _WORDS_KEPT:
            self.clear()
        if len(run) <= _LONGEST_WORD:
            self[run] = made
        return made


def _stems_of(run: str) -> tuple[str, ...]:
    if _IS_UNSPACED(run):
        return (*run, *map("".join, pairwise(run)))
    # A stemmer must not be shared between threads, and making one costs little.
    return () if run in _STOP else (Stemmer.Stemmer("english", 0).stemWord(run),)


_known_stems = _WordCache(_stems_of).__getitem__


def stems(text: str) -> list[str]:
    """Return the words that carry meaning, in order, without case, accents or endings."""
    return list(chain.from_iterable(map(_known_stems, RUN.findall(fold(text)))))


def term(word: str) -> int:
    return crc32(word.encode()) & ~FLAGS


def _terms_of(run: str) -> tuple[int, ...]:
    if 4 < len(run) <= _LONGEST_WORD:
        run = _DRAWN_OUT.sub(r"\1", run)
    if ordinal := _ORDINAL.fullmatch(run):
        run = ordinal[1]
    return tuple(map(term, _stems_of(_USUAL_FORM.get(run, run))))


terms_of = _WordCache(_terms_of).__getitem__
"""The terms of one folded match of `RUN`."""


def _terms(folded: str) -> Iterator[int]:
    return chain.from_iterable(map(terms_of, RUN.findall(folded)))


def _compound_terms(folded: str) -> Iterable[int]:
    # Most texts have no compound, and this test is ten times as quick as the search.
    return map(term, COMPOUND.findall(folded)) if _JOINT.search(folded) else ()


def terms(text: str) -> list[int]:
    """Return a term for each word in order, and then one for each compound, such as a host name."""
    folded = fold(text)
    return [*_terms(folded), *_compound_terms(folded)]


def stored_terms(text: str) -> list[int]:
    """Like `terms`, with the flags of its sentence in each term."""
    folded = fold(text)
    found: list[int] = []
    for sentence in _SENTENCE.findall(folded):
        runs = RUN.findall(sentence)
        flags = PERSONAL * (not _FIRST_PERSON.isdisjoint(runs)) | ASKED * sentence.endswith("?")
        own = chain.from_iterable(map(terms_of, runs))
        found += map(flags.__or__, own) if flags else own
    found += _compound_terms(folded)
    return found


def terms_column(texts: Iterable[str]) -> "pa.Array":
    import pyarrow as pa

    return pa.array([stored_terms(text) for text in texts], pa.list_(pa.uint32()))
