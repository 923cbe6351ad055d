"""The part of a context that comes from the further spaces named in `also`.

They hold knowledge that is not about the user, so it is quoted under a heading of its own.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from memlane import marker
from memlane_core.text.quoting import for_prompt, name_for_prompt
from memlane_core.text.tokens import count_tokens, cut_to_tokens
from memlane_recall.context.assembly import Assembled
from memlane_recall.context.budget import MARKER_TOKENS, Budget, Section, cost
from memlane_recall.context.lines import day, memory_line, outdated_note
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking.query import FLOOR, Question
from memlane_recall.search.recall import search
from memlane_schemas.recall import GetContext, Hit, Recall

_HEADING = "From shared knowledge, which is not about the user:"
_HITS = 20
_SHARE_OF_BEST = 0.6
# Documents are long, so they never push the user's own memory out of more than this of the budget.
_MOST_TAKEN = 0.5


class SharedLine(NamedTuple):
    hit: Hit
    text: str


def _line(space: SpaceIndex, hit: Hit, question: Question) -> str:
    if hit.type == "memory":
        return memory_line(space.state.memories.entries[hit.id].memory, hit, question.zone)
    labels = [hit.thread, hit.speaker, hit.at and day(hit.at, question.zone)]
    source = ", ".join(name_for_prompt(label) for label in labels if label)
    text = (hit.excerpt or hit.text) + outdated_note(hit)
    return f"- [{source}] {for_prompt(text, multiline=True)}"


def shared_lines(space: SpaceIndex, asked: GetContext, question: Question) -> list[SharedLine]:
    if question.wording.contentless or not asked.query.strip():
        return []
    hits = search(space, Recall(query=asked.query, limit=_HITS), question)
    return [SharedLine(hit, _line(space, hit, question)) for hit in hits if hit.score >= FLOOR]


def _won_by_rank(own: Assembled, ranked: Sequence[SharedLine], budget: int) -> int:
    """Fill the budget with both kinds of hit, best first, and count the shared lines' tokens."""
    standing = count_tokens(own.stable)
    scores = [hit.score for hit in own.hits if hit.score]
    each = (count_tokens(own.text) - standing) // max(len(scores), 1)
    won, wanted = 0, MARKER_TOKENS + cost(_HEADING)
    for hit, text in ranked:
        wanted += cost(text)
        left = budget - standing - each * sum(score > hit.score for score in scores)
        won = max(won, min(wanted, left))
    return won


def assemble_with_shared(
    asked: GetContext, found: Sequence[SharedLine], assemble: Callable[[GetContext], Assembled]
) -> Assembled:
    """Divide the budget between the user's own context, which `assemble` makes, and these lines."""
    if not found:
        return assemble(asked)
    ranked = sorted(found, key=lambda line: -line.hit.score)
    ranked = [line for line in ranked if line.hit.score >= _SHARE_OF_BEST * ranked[0].hit.score]
    own = assemble(asked)
    taken = min(_won_by_rank(own, ranked, asked.budget), int(asked.budget * _MOST_TAKEN))
    if count_tokens(own.text) > asked.budget - taken:
        own = assemble(asked.model_copy(update={"budget": asked.budget - taken}))

    left = asked.budget - count_tokens(own.text) - MARKER_TOKENS
    budget = Budget(left, explain=asked.explain)
    section = Section(_HEADING, budget)
    for hit, text in ranked:
        text = text if section.lines else cut_to_tokens(text, section.room())
        fits = section.add(text)
        budget.note(hit, text, f"It matches the request, in the space {hit.space}.", included=fits)
        if fits:
            own.hits.append(hit)
    if not section.lines:
        return own
    text = "\n".join(filter(None, (own.text, marker.wrap(section.text()))))
    reasons = None if own.reasons is None else [*own.reasons, *(budget.reasons or ())]
    return own._replace(text=text, reasons=reasons)
