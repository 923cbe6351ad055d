"""Cuts a turn down to the sentences that matter."""

from collections.abc import Mapping

from memlane_core.text.features import TextFlag, text_flags
from memlane_core.text.sentences import Span, sentence_spans
from memlane_core.text.terms import terms
from memlane_core.text.tokens import count_tokens, cut_to_tokens
from memlane_recall.context.lines import GAP

_PLEASANTRY_WORDS = 6
_TELLS = TextFlag.PERSONAL | TextFlag.NAMES | TextFlag.NUMBER | TextFlag.TIMED
# What follows a matching sentence often holds the answer, and what precedes it sometimes does.
_AFTER, _BEFORE, _FADING = 0.6, 0.25, 0.7


def _is_filler(sentence: str) -> bool:
    if len(sentence.split()) > _PLEASANTRY_WORDS:
        return False
    flags = text_flags(sentence)
    return bool(flags & (TextFlag.FILLER | TextFlag.REACTION) and not flags & _TELLS)


def _joined(text: str, spans: list[Span], kept: list[int]) -> str:
    parts: list[str] = []
    for n in kept:
        if parts:
            between = text[spans[n - 1][1] : spans[n][0]]
            parts.append(between if n - 1 in kept and "\0" not in between else f" {GAP} ")
        parts.append(text[slice(*spans[n])])
    return "".join(parts)


def excerpt(text: str, worth: Mapping[int, float], tokens: int) -> str:
    """Keep the sentences with the most of the terms in `worth`, and those beside them.

    A stretch of null characters in the text stands for something that must not be shown.
    """
    spans = list(sentence_spans(text.replace("\0", "\n")))
    said = [text[start:end] for start, end in spans]
    telling = [n for n, sentence in enumerate(said) if len(said) == 1 or not _is_filler(sentence)]
    if len(text) < 6 * tokens and count_tokens(whole := _joined(text, spans, telling)) <= tokens:
        return whole
    own = [sum(worth.get(term, 0) for term in set(terms(sentence))) for sentence in said]
    scores, carried = [], 0.01
    for score, following in zip(own, [*own[1:], 0], strict=False):
        scores.append(score + carried + _BEFORE * following)
        carried = max(_AFTER * score, _FADING * carried)
    kept: list[int] = []
    for n in sorted(telling, key=lambda n: -scores[n]):
        if (needed := count_tokens(said[n]) + 2) > tokens:
            if not kept:
                return cut_to_tokens(said[n], tokens)
            break
        kept.append(n)
        tokens -= needed
    return _joined(text, spans, sorted(kept))
