"""From ranked rows to the hits of a reply."""

import numpy as np

from memlane_core.domain.state.views import memory_view
from memlane_core.domain.turns import spoken
from memlane_core.text.terms import fold
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking.query import KEYWORD_WEIGHT, MEANING_WEIGHT, Question, Ranked
from memlane_recall.search.edited_sources import has_edited_source
from memlane_recall.search.outdated import outdated
from memlane_schemas.recall import Hit, Signal

_LONG_CHARACTERS = 1200
_WORDS_SOUGHT = 24


def _signals(ranked: Ranked) -> tuple[Signal, ...]:
    whole = ranked.score or 1
    return tuple(
        Signal(name=name, value=round(value, 6), share=round(value / whole, 6))
        for name, value in ranked.signals.items()
    )


def _excerpt(space: SpaceIndex, row: int, text: str, question: Question) -> str:
    vector_id = int(space.turns.vector_ids.ids.values[row])
    if vector_id >= 0 and question.vector is not None:
        passages = space.vectors.passages(vector_id)
        shift = len(spoken(space.turns.speaker[row], ""))
        spans = np.maximum(space.vectors.spans.values[passages] - shift, 0).tolist()
        scores = MEANING_WEIGHT * question.cosines[passages]
    else:
        starts = range(0, len(text), _LONG_CHARACTERS - 200)
        spans = [[start, start + _LONG_CHARACTERS] for start in starts]
        scores = np.zeros(len(spans), np.float32)
    # Looking for the words' starts is many times quicker than stemming the passages.
    words = question.wording.telling[:_WORDS_SOUGHT]
    if wanted := {word.folded[: max(len(word.folded) - 2, 4)] for word in words}:
        for n, (start, end) in enumerate(spans):
            found = sum(map(fold(text[start:end]).__contains__, wanted))
            scores[n] += KEYWORD_WEIGHT * found / len(wanted)
    start, end = spans[int(np.argmax(scores))]
    return text[start : min(end, start + 2 * _LONG_CHARACTERS)]


def turn_hit(space: SpaceIndex, ranked: Ranked, question: Question, *, excerpt: bool = True) -> Hit:
    turns, row = space.turns, ranked.row
    text = turns.text[row]
    long = excerpt and len(text) > _LONG_CHARACTERS
    lapsed, replacements = outdated(space.state.memories, turns.key.values.item(row), question)
    return Hit(
        type="turn",
        space=space.name,
        id=turns.id[row],
        thread=turns.thread[row],
        text=text,
        score=round(ranked.score, 6),
        at=turns.time(row),
        project=turns.project[row],
        excerpt=_excerpt(space, row, text, question) if long else None,
        role=turns.role_of(row),
        speaker=turns.speaker[row],
        outdated=lapsed,
        replaced_by=replacements,
        metadata=turns.metadata(row),
        tags=turns.tags(row),
        signals=_signals(ranked) if question.explain else None,
    )


def memory_hit(space: SpaceIndex, ranked: Ranked, question: Question) -> Hit:
    entry = space.state.memories.in_order[ranked.row]
    memory = memory_view(space.state, entry, question.known_at)
    return Hit(
        type="memory",
        space=space.name,
        id=memory.id,
        thread=None,
        text=memory.text,
        score=round(ranked.score, 6),
        at=memory.valid_from,
        project=memory.project,
        outdated=has_edited_source(space, entry, question.known_at),
        kind=memory.kind,
        rationale=memory.rationale,
        valid_to=memory.holds_until,
        author=memory.author,
        metadata=memory.metadata,
        tags=memory.tags,
        signals=_signals(ranked) if question.explain else None,
    )


def fitted(hits: list[Hit], room: int) -> tuple[Hit, ...]:
    """Replace the later long texts by excerpts, if the whole texts would not fit in one reply."""
    left = room // 2
    kept = []
    for hit in hits:
        size = len(hit.text.encode()) + len(str(hit.metadata or ""))
        if size > left and len(hit.text) > _LONG_CHARACTERS:
            short = hit.excerpt or hit.text[:_LONG_CHARACTERS]
            kept.append(hit.model_copy(update={"text": short, "truncated": True}))
        else:
            left -= size
            kept.append(hit)
    return tuple(kept)
