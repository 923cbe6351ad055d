"""What an agent did in one exchange, kept as the text of a turn so that it can be erased like one.

Each line is a label and a value. No tool's output is ever part of it.
"""

from collections import defaultdict
from collections.abc import Iterable

TAG = "work"
PROGRESS_TAG = "progress"
"""Marks what an agent said before a tool call, as opposed to its final answer."""
CHOICE_TAG = "choice"
"""Marks a question that an agent put to the person with a tool, and the answer."""
CHANGED, FAILING, OPEN = "Changed", "Failing", "Open"
_HEADING = "Work done with tools"
_VALUE_CHARACTERS = 300

Facts = dict[str, list[str]]


def written(facts: Iterable[tuple[str, str]]) -> str:
    lines = (f"{label}: {' '.join(value.split())}" for label, value in facts if value.strip())
    return "\n".join([_HEADING, *(line for line in lines if len(line) <= _VALUE_CHARACTERS)])


def read(text: str) -> Facts:
    facts = defaultdict(list)
    for line in text.splitlines()[1:]:
        label, _, value = line.partition(": ")
        facts[label].append(value)
    return facts
