"""The start of every context: the blocks, and what must never be forgotten about the user.

It does not depend on the request's words or on the time, so that a prompt cache keeps matching.
"""

import re
from itertools import islice

import numpy as np

from memlane import marker
from memlane_core.statements.labels import TOPIC
from memlane_core.text.quoting import for_prompt
from memlane_recall.context.budget import Budget, Section
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.lines import is_extracted
from memlane_recall.context.told import Told
from memlane_recall.index.drawn import passed_over
from memlane_recall.index.statements import LIKELY, Statements
from memlane_recall.ranking.query import Ranked

_NAME = "identity.name"
# In order of need: a topic, how many statements of it may stand, how certain they must be, and why.
_ALWAYS = (
    (_NAME, 1, 0.3, "The user's name is always given."),
    ("health.allergy", 3, 0.3, "An allergy or intolerance is always given."),
    ("answers.style", 3, 0.35, "How the user wants to be answered is always given."),
    ("answers.avoid", 2, 0.5, "What the user asked not to hear of is always given."),
    ("food.diet", 1, 0.6, "The user's diet is always given."),
)
_INTRODUCTIONS = [
    re.compile(rf"{opening}(?=[,;.!]| and |$)", re.IGNORECASE)
    for opening in (
        r"\b(?:my name(?: is|.s)|call me)(?: (?!and\b)[^\W\d][\w'-]*){1,3}",
        r"\b(?:i.?m|i am)(?: (?!(?:an?|and|from|in)\b)[^\W\d][\w'-]*){1,2}",
        r"^[^\W\d][\w'-]* [^\W\d][\w'-]*(?=, \d)",
    )
]
_OTHER_PEOPLE = (
    "friends.people",
    "family.relatives",
    "work.people",
    "pets.animals",
    "home.household",
    "partner.details",
)
_MOST_HEEDED = 5
_MINOR = 0.7
_MOST_CANDIDATES = 50
# With the date and the markers, a request that needs nothing else gets under 150 tokens.
_TOKENS = 108
_SHARE = 0.4
_PINNED_SHARE = 0.5


def _blocks(known: Knowledge, budget: Budget) -> Section:
    section = Section("Standing notes:", budget)
    for block in known.space.state.blocks.all():
        if block.text:
            section.add(f"[{block.name}] {for_prompt(block.text, multiline=True)}", cut=True)
    return section


def _candidates(statements: Statements) -> list[list[int]]:
    """For each topic, the owner's statements about themselves, the surest and latest first."""
    theirs = np.max([statements.column(TOPIC[topic]) for topic in _OTHER_PEOPLE], axis=0)
    found = []
    for topic, _, least, _ in _ALWAYS:
        certainty = statements.about(topic) * (1 if topic == "answers.avoid" else 1 - theirs)
        sure = (certainty > least) & statements.foremost(certainty)
        # A doubtful statement in which a language model saw nothing is most likely nothing.
        sure &= (certainty > LIKELY) | ~statements.derived(passed_over)
        numbers = np.flatnonzero(sure & (statements.speaker == 0))
        order = np.lexsort((-statements.at[numbers], -(certainty[numbers] * 6).astype(int)))
        found.append(numbers[order][:_MOST_CANDIDATES].tolist())
    return found


def _extracted(statements: Statements) -> dict[int, float]:
    """Give the importance of each memory that a model extracted, by its row."""
    entries = statements.sources.state.memories.in_order
    return {e.order: e.memory.importance for e in entries if is_extracted(e.memory)}


def _add_heeded(known: Knowledge, told: Told) -> None:
    """A model that has read the history knows better than the network what always matters."""
    importance = known.statements.derived(_extracted)
    heeded = [row for row, weight in importance.items() if weight == 1 and known.memories[row]]
    for row in heeded[-_MOST_HEEDED:]:
        told.add_memory(Ranked(row, 0, {}), "The model judged that it always matters.")


def _is_minor(known: Knowledge, number: int) -> bool:
    statements = known.statements
    rows = known.drawn_from(number) if number < statements.said else [statements.row.item(number)]
    importance = statements.derived(_extracted)
    return bool(rows) and all(importance.get(row, 1) < _MINOR for row in rows)


def _introduction(statement: str) -> str:
    """Cut a statement down to the clause that gives the name, or else keep all of it."""
    for pattern in _INTRODUCTIONS:
        if (clause := pattern.search(statement)) and clause[0] != statement.rstrip(".!"):
            return clause[0]
    return statement


def _add_essentials(known: Knowledge, told: Told) -> None:
    """Take the best statement of each topic, and then each topic's next best."""
    statements, chosen = known.statements, []
    for (topic, most, _, why), numbers in zip(
        _ALWAYS, statements.derived(_candidates), strict=True
    ):
        visible = (n for n in numbers if known.own[n] and not _is_minor(known, n))
        chosen += [(rank, n, topic, why) for rank, n in enumerate(islice(visible, most))]
    for _, number, topic, why in sorted(chosen, key=lambda each: each[0]):
        text = statements.text(number)
        # A name often comes with an age, a town and a job, which do not last as it does.
        part = _introduction(text) if topic == _NAME else text
        if part == text or number >= statements.said:
            told.add(number, why, topic=TOPIC[topic])
        else:
            told.add_part(number, part, why)


def standing(known: Knowledge, budget: Budget) -> tuple[str, Told]:
    blocks, told = _blocks(known, budget), Told(known, budget, dated=False)
    with budget.at_most(_PINNED_SHARE):
        for row in np.flatnonzero(known.space.memories.pinned.values & known.memories).tolist():
            told.add_memory(Ranked(row, 0, {}), "The owner has pinned it.")
    with budget.at_most(min(_SHARE, _TOKENS / max(budget.left, 1))):
        _add_heeded(known, told)
        _add_essentials(known, told)
    text = "\n".join(filter(None, (blocks.text(), told.memories.text(), told.text())))
    return marker.wrap(text) if text else "", told
