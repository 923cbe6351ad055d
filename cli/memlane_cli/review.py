"""Walking the review queue in a terminal."""

import sys
from collections import Counter
from typing import TYPE_CHECKING

from memlane.errors import Conflict, InvalidRequest, TooLarge
from memlane_cli import session
from memlane_cli.render import memories
from memlane_cli.render.output import note, say, shorten, show, table
from memlane_core.base.batches import pages

if TYPE_CHECKING:
    from memlane import Memlane
    from memlane_schemas.proposals import Proposal, Proposals

_SHOWN_ELSEWHERE = ("Text", "Kind", "Project", "Id", "Author", "Supersedes")


async def _queue(memlane: "Memlane") -> "Proposals":
    listing = [page async for page in pages(memlane.list_proposals, limit=500)]
    proposals = tuple(proposal for page in listing for proposal in page.proposals)
    return listing[-1].model_copy(update={"proposals": proposals})


def show_queue(space: str | None, as_json: bool) -> None:
    queue = session.run(space, _queue)
    rows = ((p.id, p.author, p.group, "\n".join(p.description)) for p in queue.proposals)
    headings = ("Id", "From", "Group", "Would")
    show(queue, as_json, lambda _: table(headings, rows, empty="Nothing waits for you."))


def _present(proposal: "Proposal", number: int, total: int) -> None:
    group = f", in the group {proposal.group}" if proposal.group else ""
    say(f"\n[{number}/{total}] {shorten(f'{proposal.id} from {proposal.author}{group}')}")
    say("\n".join(line.replace("\n", "\n  ") for line in proposal.description))
    for change in proposal.changes:
        if change.type == "memory.asserted.v1":
            details = memories.details(change.memory)
            table(("", ""), (row for row in details if row[0] not in _SHOWN_ELSEWHERE))


def _ask_text(question: str, start: str = "") -> str:
    if not sys.stdin.isatty():
        return input(question).strip()
    from prompt_toolkit import prompt

    return prompt(question, default=start).strip()


def _editable_text(proposal: "Proposal") -> str | None:
    for change in proposal.changes:
        if change.type == "memory.asserted.v1":
            return change.memory.text
        if change.type == "block.written.v1":
            return change.edit.text if change.edit else change.text
    return None


def _settle(space: str | None, proposal: "Proposal", in_group: int) -> str:
    """Ask until the answer is understood, carry it out, and return its letter."""
    editable = _editable_text(proposal)
    choices = {"a": "[a]pprove", "e": "[e]dit and approve", "r": "[r]eject", "s": "[s]kip"}
    choices |= {"g": f"approve the [g]roup of {in_group}"} if in_group > 1 else {}
    choices |= {"q": "[q]uit"}
    if editable is None:
        del choices["e"]
    while (answer := input(", ".join(choices.values()) + "? ").strip().lower()[:1]) not in choices:
        pass
    if answer == "r":
        reason = _ask_text("Why? ") or None
        session.run(space, lambda memlane: memlane.reject(proposal.id, reason=reason))
    elif answer in "aeg":
        text = _ask_text("Text: ", editable or "") if answer == "e" else None
        name = proposal.group if answer == "g" and proposal.group else proposal.id
        session.run(space, lambda memlane: memlane.approve(name, text=text))
    return answer


def walk(space: str | None) -> None:
    waiting = session.run(space, _queue).proposals
    left = Counter(proposal.group for proposal in waiting if proposal.group)
    approved_groups = set()
    for number, proposal in enumerate(waiting, 1):
        if proposal.group in approved_groups:
            continue
        _present(proposal, number, len(waiting))
        answer = None
        while answer is None:
            try:
                answer = _settle(space, proposal, left[proposal.group or ""])
            except (Conflict, InvalidRequest, TooLarge) as error:
                note(error.sentence)
            except EOFError:
                answer = "q"
        if answer == "q":
            break
        if answer == "g":
            approved_groups.add(proposal.group)
        elif answer != "s" and proposal.group:
            left[proposal.group] -= 1
    pending = session.run(space, lambda memlane: memlane.describe()).pending
    say(f"\n{pending} still waiting." if pending else "Nothing waits for you.")
