"""Settles what batches that were read side by side do to each other's memories."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from memlane_consolidate.learn.operations import Draft, Findings, remainder
from memlane_core.domain.projects import scope
from memlane_core.text.quoting import for_prompt
from memlane_schemas.base import Model


class Pair(Model):
    memory: int
    by: int


class KeptPart(Model):
    memory: int
    text: str


class Reconciled(Model):
    replaced: tuple[Pair, ...]
    keep: tuple[KeptPart, ...] = ()
    repeated: tuple[Pair, ...] = ()


class Settled(NamedTuple):
    repeats: Set[Draft] = frozenset()
    """These add nothing to another draft, and are not to be written."""
    remainders: Sequence[Draft] = ()
    """These are the parts that stay true of drafts that were replaced."""


def needs_reconciling(findings: Sequence[Findings]) -> list[Draft]:
    """Return the drafts of the scopes that more than one batch has added to, oldest first."""
    scopes = [scope(each.drafts[0].assertion.project) for each in findings if each.drafts]
    drafts = (draft for each in findings for draft in each.drafts)
    shared = (draft for draft in drafts if scopes.count(scope(draft.assertion.project)) > 1)
    return sorted(shared, key=lambda draft: draft.turn.at)


def material(drafts: Sequence[Draft]) -> str:
    """List the drafts for the model.

    A draft that its own batch has replaced is shown with its end, so that the model need not end it
    again.
    """
    ends = {old: draft.start for draft in drafts for old in draft.replaces}

    def line(number: int, draft: Draft) -> str:
        end = ends.get(draft, draft.assertion.valid_to)
        period = f"{draft.start:%Y-%m-%d}" + (f" to {end:%Y-%m-%d}" if end else "")
        return for_prompt(f"[{number}] ({period}) {draft.assertion.text}")

    return "\n".join(line(*pair) for pair in enumerate(drafts, 1))


def reconcile(reply: Reconciled, drafts: Sequence[Draft]) -> Settled:
    """Change the drafts as the reply says."""
    numbered = dict(enumerate(drafts, 1))

    def pairs(given: Sequence[Pair]) -> list[tuple[Draft, Draft]]:
        found = ((numbered.get(pair.memory), numbered.get(pair.by)) for pair in given)
        return [
            (one, other)
            for one, other in found
            if one and other and one is not other
            if scope(one.assertion.project) == scope(other.assertion.project)
        ]

    for old, new in pairs(reply.replaced):
        new.replaces.append(old)
    causes = {old: new.turn for old, new in pairs(reply.replaced)}
    parts = {numbered.get(part.memory): part.text for part in reply.keep}
    remainders = [remainder(old, parts[old], turn) for old, turn in causes.items() if old in parts]
    stand_ins: dict[Draft, Draft] = {}
    for repeat, kept in pairs(reply.repeated):
        if not (repeat in stand_ins or kept in stand_ins or repeat in stand_ins.values()):
            stand_ins[repeat] = kept
            kept.replaces += repeat.replaces
            kept.corrects = kept.corrects or repeat.corrects
            sources = dict.fromkeys([*kept.assertion.sources, *repeat.assertion.sources])
            kept.change(sources=tuple(sources), valid_from=min(kept.start, repeat.start))
    for draft in drafts:
        targets = (stand_ins.get(x, x) if isinstance(x, Draft) else x for x in draft.replaces)
        draft.replaces = [each for each in dict.fromkeys(targets) if each is not draft]
    return Settled(set(stand_ins), list(filter(None, remainders)))
