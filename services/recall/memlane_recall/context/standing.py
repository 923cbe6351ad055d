"""The start of every context: the blocks, and what must never be forgotten about the user.

It does not depend on the request's words or on the time, so that a prompt cache keeps matching.
"""

import numpy as np

from memlane import marker
from memlane_core.text.quoting import for_prompt
from memlane_recall.context.budget import Budget, Section
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.told import Told
from memlane_recall.ranking.query import Ranked

# In order of need: a topic, how many of its statements may stand, and why they do.
_ALWAYS = (
    ("health.allergy", 3, "An allergy or intolerance is always given."),
    ("answers.style", 3, "How the user wants to be answered is always given."),
    ("identity.name", 1, "The user's name is always given."),
    ("answers.avoid", 2, "What the user asked not to hear of is always given."),
    ("food.diet", 1, "The user's diet is always given."),
)
_CERTAIN = 0.5
_TOKENS = 105
_SHARE = 0.3
_PINNED_SHARE = 0.5


def _blocks(known: Knowledge, budget: Budget) -> Section:
    section = Section("Standing notes:", budget)
    for block in known.space.state.blocks.all():
        if block.text:
            section.add(f"[{block.name}] {for_prompt(block.text, multiline=True)}", cut=True)
    return section


def _essentials(known: Knowledge) -> list[tuple[int, str]]:
    """Take the best statement of each topic, and then each topic's next best."""
    statements, found = known.statements, []
    for topic, most, why in _ALWAYS:
        certainty = statements.about(topic) * known.own
        numbers = np.flatnonzero(certainty > _CERTAIN)
        numbers = numbers[np.lexsort((-statements.at[numbers], -certainty[numbers].round(1)))]
        found += [(rank, number, why) for rank, number in enumerate(numbers[:most].tolist())]
    return [(number, why) for _, number, why in sorted(found, key=lambda each: each[0])]


def standing(known: Knowledge, budget: Budget) -> tuple[str, Told]:
    blocks, told = _blocks(known, budget), Told(known, budget, dated=False)
    with budget.at_most(_PINNED_SHARE):
        for row in np.flatnonzero(known.space.memories.pinned.values & known.memories).tolist():
            told.add_memory(Ranked(row, 0, {}), "The owner has pinned it.")
    with budget.at_most(min(_SHARE, _TOKENS / max(budget.left, 1))):
        for number, why in _essentials(known):
            told.add(number, why)
    text = "\n".join(filter(None, (blocks.text(), told.memories.text(), told.text())))
    return marker.wrap(text) if text else "", told
