"""The `recall` operation on a space that is current."""

from memlane_recall.hits import memory_hit, turn_hit
from memlane_recall.memory_ranking import rank_memories
from memlane_recall.question import Question, Ranked
from memlane_recall.space import Space
from memlane_recall.turn_index import TurnFilter
from memlane_recall.turn_ranking import rank_turns
from memlane_schemas.recall import Hit, Recall


def find_memories(
    space: Space, question: Question, limit: int, kind: str | None = None, topic: str | None = None
) -> list[Ranked]:
    index = space.memories
    if not len(index):
        return []
    allowed = index.matching(question.project, kind, topic)
    allowed &= index.holding(question.valid_at, question.known_at)
    return rank_memories(space, question, allowed, limit)


def search(space: Space, asked: Recall, question: Question) -> list[Hit]:
    found = []
    if "memory" in asked.types:
        memories = find_memories(space, question, asked.limit, asked.kind, asked.topic)
        found += [(ranked, memory_hit) for ranked in memories]
    only_memories = asked.kind or asked.topic or not space.state.configuration.recall_turns
    if "turn" in asked.types and not only_memories:
        allowed = space.turns.allowed(TurnFilter(question.project, question.known_at))
        turns = rank_turns(space.turns, question, allowed, asked.limit)
        found += [(ranked, turn_hit) for ranked in turns]
    found.sort(key=lambda pair: -pair[0].score)
    return [
        hit(space, ranked, question, explain=asked.explain) for ranked, hit in found[: asked.limit]
    ]
