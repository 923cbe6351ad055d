"""What a new statement does to what is known: adds to it, repeats it or replaces it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from memlane_consolidate.learn.extraction import Statement
from memlane_consolidate.words import names
from memlane_core.domain.projects import scope
from memlane_core.llm.errors import ModelError
from memlane_core.text.equivalence import at_odds
from memlane_core.text.quoting import for_prompt
from memlane_core.text.terms import stems
from memlane_schemas.base import Model
from memlane_schemas.memories import Assertion

_COVERED = 0.5
_OWNED = re.compile(r"['\u2019]s (\w+)")


class Judgement(Model):
    statement: int
    verdict: Literal["new", "same", "replaces", "unsure"]
    memory: str | None = None


class Compared(Model):
    verdicts: tuple[Judgement, ...]


@dataclass(frozen=True)
class Known:
    """A memory, or an earlier statement of the same batch, which has no id yet."""

    assertion: Assertion
    id: str | int
    pinned: bool = False


class Ruling(NamedTuple):
    action: Literal["add", "skip", "supersede", "contradict"]
    fields: dict[str, Any]
    """What to change in the statement before it is remembered."""
    other: Known | None = None


Related = Sequence[Sequence[Known]]


def _label(place: int) -> str:
    return chr(ord("A") + place)


def _dated(text: str, time: datetime | None) -> str:
    return for_prompt(f"{text} (from {time:%Y-%m-%d})" if time else text)


def material(found: Sequence[Statement], related: Related) -> str:
    lines = []
    for number, (statement, known) in enumerate(zip(found, related, strict=True), 1):
        if known:
            new = statement.assertion
            lines.append(f"Statement {number}: {_dated(new.text, new.valid_from)}")
            for place, old in enumerate(other.assertion for other in known):
                lines.append(f"  {_label(place)}: {_dated(old.text[:600], old.valid_from)}")
    return "\n".join(lines)


def judged(reply: Compared, related: Related) -> list[tuple[str, Known | None]]:
    """A verdict for each statement. Silence on one is a failure, and not the verdict `new`."""
    given = {judgement.statement: judgement for judgement in reply.verdicts}
    verdicts: list[tuple[str, Known | None]] = []
    for number, known in enumerate(related, 1):
        if known and number not in given:
            raise ModelError("the reply was invalid: a statement has no verdict")
        if not known or given[number].verdict == "new":
            verdicts.append(("new", None))
            continue
        labelled = {_label(place): other for place, other in enumerate(known)}
        if not (other := labelled.get((given[number].memory or "").strip().upper())):
            raise ModelError("the reply was invalid: a verdict names no known memory")
        verdicts.append((given[number].verdict, other))
    return verdicts


def _name_stems(text: str) -> set[str]:
    return {stem for name, _ in names(text) for stem in stems(name)}


def _same_attribute(new: Assertion, old: Assertion) -> bool:
    """Keys say so. Without both, the two must open alike and share a word that is no name."""
    if new.key and old.key:
        return new.key == old.key
    ours, theirs = stems(new.text), stems(old.text)
    if not ours or ours[:1] != theirs[:1]:
        return False
    attribute = stems((new.key or old.key or "").partition(".")[2])
    owned = {stem for word in _OWNED.findall(f"{new.text} {old.text}") for stem in stems(word)}
    if not owned <= {*attribute} | (set(ours) & set(theirs)):  # Ada's son is not Ada
        return False
    keyed, unkeyed = (ours, theirs) if new.key else (theirs, ours)
    shared = {*keyed[1:], *attribute} & set(unkeyed[1:])
    return bool(shared - _name_stems(new.text) - _name_stems(old.text))


def _repeats(new: Assertion, old: Assertion) -> bool:
    words, known = set(stems(new.text)), set(stems(old.text))
    covered = len(words & known) > _COVERED * len(words) and _name_stems(new.text) <= known
    return covered and not at_odds(new.text, old.text)


def rule(
    statement: Statement, verdict: str, other: Known | None, related: Sequence[Known]
) -> Ruling:
    """The model's verdict, as far as the texts bear it out. In doubt, nothing is lost."""
    new = statement.assertion
    # On a timeline it would end what is there, whatever the verdict.
    ours = [known for known in related if scope(known.assertion.project) == scope(new.project)]
    rivals = [known for known in ours if known.assertion.key == new.key]
    unkeyed = {"key": None} if new.key and rivals else {}
    if other is None:
        return Ruling("add", unkeyed)
    old = other.assertion
    if verdict == "same":
        return Ruling("skip", {}, other) if _repeats(new, old) else Ruling("add", unkeyed)
    certain = verdict == "replaces" and _same_attribute(new, old) and not other.pinned
    if not certain or scope(new.project) != scope(old.project) or (unkeyed and other not in rivals):
        return Ruling("contradict", unkeyed, other)
    if old.valid_from and statement.turn.at < old.valid_from:
        # Old history, read late: it held until what is known took over.
        end = min(new.valid_to or old.valid_from, old.valid_from)
        return Ruling("add", {"key": old.key, "valid_to": end})
    return Ruling("supersede", {}, other)
