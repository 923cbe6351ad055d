"""Cuts a turn down to the sentences that matter."""

from collections.abc import Mapping
from functools import cached_property

from memlane_core.text.features import TextFlag, text_flags
from memlane_core.text.sentences import sentence_spans
from memlane_core.text.terms import terms
from memlane_core.text.tokens import count_tokens, cut_to_tokens
from memlane_recall.context.lines import GAP

_PLEASANTRY_WORDS = 6
_IDLE = int(TextFlag.FILLER | TextFlag.REACTION)
_TELLS = int(TextFlag.PERSONAL | TextFlag.NAMES | TextFlag.NUMBER | TextFlag.TIMED)
# What follows a matching sentence often holds the answer, and what precedes it sometimes does.
_AFTER, _BEFORE, _FADING = 0.6, 0.25, 0.7


def _is_filler(sentence: str) -> bool:
    if sentence.count(" ") >= _PLEASANTRY_WORDS:
        return False
    flags = text_flags(sentence)
    return bool(flags & _IDLE and not flags & _TELLS)


class Excerpts:
    """A text, split into sentences once for any number of requests.

    A stretch of null characters in it stands for something that must not be shown.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._spans = list(sentence_spans(text.replace("\0", "\n")))
        self._said = said = [text[start:end] for start, end in self._spans]
        self._telling = [n for n, each in enumerate(said) if len(said) == 1 or not _is_filler(each)]
        self._sizes = [count_tokens(sentence) + 1 for sentence in said]

    @cached_property
    def _terms(self) -> list[frozenset[int]]:
        return [frozenset(terms(sentence)) for sentence in self._said]

    def _joined(self, kept: list[int]) -> str:
        parts: list[str] = []
        for n in kept:
            if parts:
                between = self._text[self._spans[n - 1][1] : self._spans[n][0]]
                parts.append(between if n - 1 in kept and "\0" not in between else f" {GAP} ")
            parts.append(self._said[n])
        return "".join(parts)

    def best(self, worth: Mapping[int, float], tokens: int) -> str:
        """Keep the sentences with the most of the terms in `worth`, and those beside them."""
        if sum(self._sizes[n] for n in self._telling) <= tokens + len(self._telling):
            return self._joined(self._telling)
        own = [sum(worth[term] for term in said.intersection(worth)) for said in self._terms]
        scores, carried = [], 0.01
        for score, following in zip(own, [*own[1:], 0], strict=False):
            scores.append(score + carried + _BEFORE * following)
            carried = max(_AFTER * score, _FADING * carried)
        kept: list[int] = []
        for n in sorted(self._telling, key=lambda n: -scores[n]):
            if self._sizes[n] >= tokens:
                if not kept:
                    return cut_to_tokens(self._said[n], tokens)
                break
            kept.append(n)
            tokens -= self._sizes[n] + 1
        return self._joined(sorted(kept))


def excerpt(text: str, worth: Mapping[int, float], tokens: int) -> str:
    return Excerpts(text).best(worth, tokens)
