"""Reads a query's words for its topic, its dates and the kind of answer that it asks for."""

import re
from datetime import date
from enum import Flag, auto
from typing import NamedTuple

from memlane_core.text.dates import Period, mentions
from memlane_core.text.features import FILLERS
from memlane_core.text.terms import COMPOUND, RUN, fold, term, terms, terms_of

# Of a pasted document only the start is read as a question.
_READ_CHARACTERS = 600

# These words make a sentence a question or a request. They are rare in answers, yet say nothing of
# the topic.
_FRAMING = frozenset(
    terms(
        """can could should will might about any some kind type many much mention ever there these
        those into during more most other also like please tell give help get being both all each
        than then just only recently remember remind recall again am talk discuss chat say happen
        conversation summary summarize summarise overview recap different various several across
        through throughout over"""
    )
)
# In a request to retell something, these say how to tell it and not what it is about.
_OVERVIEW = r"\b(?:summar|overview|recap|sum up|me the (?:whole |full )?(?:hi)?story of)"
_RETELLING = re.compile(
    rf"{_OVERVIEW}|\b(?:chronolog|(?:what|which) order|the order in|in sequence)"
)
_HOW_TO_RETELL = frozenset(
    terms(
        """order chronological list walk bring raise up item aspect full provide time progress sum
        whole story history sequence"""
    )
)
_PLEASANTRIES = FILLERS | frozenset(
    """yes yeah yep yup no nope not sure fine good great cool nice perfect awesome sounds right go
    ahead continue proceed keep going done got see very lot really well morning night try works
    worked looks makes sense now later up welcome sorry agreed exactly understood let
    lgtm""".split()
)
_ASKING = re.compile(r"\b(?:what(?!.?s up)|where|when|who|which|why|did|have)\b")
_IDENTIFIER = re.compile(r"\d.*[a-z]|[a-z].*\d|\d{5}|\d.*\W.*\d|[_/\\@:]|\w\w\.\w\w|-.*-")


class Intent(Flag):
    TIME = auto()
    NAME = auto()
    NUMBER = auto()
    ASSISTANT = auto()
    """It asks what the assistant said."""
    OVERVIEW = auto()
    ORIGIN = auto()
    """It asks how something began or went on."""
    LATEST = auto()
    PAST = auto()
    """It asks what happened or was said, and not for help."""
    SEVERAL = auto()
    """It asks for a count or a list, which no single turn is likely to hold."""


_ASKS = {
    Intent.TIME: r"^\W*(?:since )?when\b|\bwhen (?:did|do|does|is|was|were|will)\b|\bhow long\b"
    r"|\b(?:what|which) (?:year|month|day|date|time)\b|\bhow many (?:days|weeks|months|years)\b",
    Intent.NAME: r"\b(?:where|who|which|names?|called)\b",
    Intent.NUMBER: r"\bhow (?:many|much|old|long|far|often)\b",
    Intent.ASSISTANT: r"\b(?:did|didn.t|have|had) (?:you|u)\b(?! know| remember| hear)"
    r"|\b(?:you|u|assistant)(?:.ve| have| had| once| \w+ly| also)? "
    r"(?:\w\w+[^e\W]ed|said|told|gave|given|wrote|made|sent|came up|found|thought|used)\b"
    r"|\b(?:what (?:was|were)|remind me of) your\b"
    r"|\byour (?:\w+ )?(?:advice|answer|recommendation|suggestion|idea|tip|explanation|list)",
    Intent.OVERVIEW: _OVERVIEW,
    Intent.ORIGIN: r"\b(?:first|original|initial|earliest|chronolog|timeline|over time|progress"
    r"|(?:the|what|which) order|in order\b(?! to)|sequence|evolv|developed)|" + _OVERVIEW,
    Intent.SEVERAL: r"\bhow many (?!days|weeks|months|years|hours|minutes)"
    r"|\b(?:all|both|list|different|in total|kinds of)\b"
    r"|^(?:(?:what|where|whom?|how) ha(?:s|ve)|what do(?:es)? \w+ do (?:to|with))\b"
    r"|\b(?:what|which) (?:are|were|(?:\w+ ){0,2}\w\w+[^siu\W]s (?:ha[sd]|have|d[io]|are|were))",
    Intent.PAST: r"\b(?:did|was|were|had|has|have i|mention\w*|how (?:many|much|long)(?! should)"
    r"|summar\w+|(?:the|what|which|in) order|(?:what|when|who|where)(?:.s| is| are) (?:my|our))\b",
    Intent.LATEST: r"\b(?:now|current(?:ly)?|latest|newest|these days|nowadays|most recent(?:ly)?"
    r"|still|last time)\b",
}
_ASKED_BY = [(ask.value, re.compile(pattern)) for ask, pattern in _ASKS.items()]


class QueryWord(NamedTuple):
    term: int
    folded: str
    start: int
    end: int
    capitalised: bool
    dated: bool
    """Whether it is part of a phrase that names days."""
    framing: bool


class QueryWords(NamedTuple):
    words: list[QueryWord]
    """The words in order, without stop words."""
    telling: list[QueryWord]
    """The words that do more than frame the question, or all of them if none does."""
    identifiers: list[int]
    """Terms that only an exact match satisfies: error codes, host names, paths."""
    periods: list[Period]
    asks: Intent
    contentless: bool
    """Whether the query is only a pleasantry, such as "ok, thanks"."""
    bare: bool
    """Whether it has none of the stop words that an English sentence would have."""


def read(query: str, today: date) -> QueryWords:
    opening = query[:_READ_CHARACTERS].lower()
    named_days = mentions(opening, today)
    words, bare = [], True
    for run in RUN.finditer(query):
        start, end = run.span()
        dated = bool(named_days) and any(days.start <= start < days.end for days in named_days)
        for folded in RUN.findall(fold(run[0])):
            for own in (found := terms_of(folded)):
                capitalised = query[start].isupper()
                words.append(
                    QueryWord(own, folded, start, end, capitalised, dated, own in _FRAMING)
                )
            bare &= bool(found)
    if _RETELLING.search(opening):
        words = [word for word in words if word.term not in _HOW_TO_RETELL] or words
    compounds = COMPOUND.findall(fold(query))
    alone = [
        word.term
        for word in words
        if len(word.folded) > 3
        and not word.dated
        and _IDENTIFIER.search(word.folded[:40])
        and not any(word.folded in compound for compound in compounds[:16])
    ]
    asks = Intent(sum([bit for bit, pattern in _ASKED_BY if pattern.search(opening)]))
    idle = all(word.framing or word.folded in _PLEASANTRIES for word in words)
    return QueryWords(
        words,
        [word for word in words if not word.framing] or words,
        [term(compound) for compound in compounds if _IDENTIFIER.search(compound[:80])] + alone,
        [period for days in named_days for period in days.periods],
        asks,
        contentless=not words or (idle and not _ASKING.search(opening)),
        bare=bare,
    )
