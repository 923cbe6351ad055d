"""Tells of the ideas that the owner has rejected, so that a model does not suggest them again."""

from memlane_core.text.quoting import for_prompt
from memlane_recall.context.budget import Budget, Section
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.lines import day
from memlane_recall.ranking.memories import rejected_ideas


def rejected_section(known: Knowledge, budget: Budget, most: int) -> Section:
    section = Section("Ideas that the owner rejected:", budget)
    for proposal in rejected_ideas(known.space, known.question, most):
        assert proposal.memory and proposal.decided
        rejected_on = day(proposal.decided.at, known.question.zone)
        reason = f" Reason: {proposal.reason}" if proposal.reason else ""
        line = for_prompt(f"- Rejected on {rejected_on}: “{proposal.memory.text}”{reason}")
        if not known.avoided.is_in(line):
            section.add(line)
    return section
