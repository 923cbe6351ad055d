"""Decides which turns a run of the hook records, and which earlier ones it withdraws."""

from collections import Counter
from typing import Any, Literal

from memlane_cli.hook.session import Session
from memlane_core.capture import identity
from memlane_core.capture.conversation import CapturedTurn, Conversation
from memlane_core.capture.turn_text import fitted

Turn = dict[str, Any]
_WITHDRAWN = "[taken back]"


def from_event(session: Session, role: Literal["user", "assistant"], text: str) -> Turn:
    """Make a turn of the words in an event. It has the id that the transcript will give it."""
    seen = Counter(session.seen)
    turn = {"id": identity.turn_id(role, text, seen), "role": role} | fitted(text)
    session.seen = dict(seen)
    return turn


def add_last_answer(conversation: Conversation, answer: str) -> None:
    """The transcript can lag behind the event that ends an exchange."""
    said = [each.text for each in conversation.current.messages if each.role == "assistant"]
    if not said or identity.fingerprint(said[-1]) != identity.fingerprint(answer):
        conversation.said("assistant", answer)


def _as_turn(turn: CapturedTurn) -> Turn:
    about = {name: getattr(turn, name) for name in ("id", "role", "synthetic", "tags")}
    return about | fitted(turn.text)


def _withdrawn(session: Session, turn_id: str) -> list[Turn]:
    """An agent's key cannot erase, so the turn is replaced by one that is never recalled."""
    session.given.pop(turn_id, None)
    if session.recorded.pop(turn_id, None) is None:
        return []
    role = turn_id.partition("-")[0].replace("work", "tool")
    return [{"id": turn_id, "role": role, "text": _WITHDRAWN, "synthetic": True}]


def changes(
    session: Session, conversation: Conversation, root: str, *, watch_last: bool, whole: bool
) -> list[Turn]:
    """Return the turns that bring the log up to date with the transcript, and note them as sent.

    An exchange that the hook did not watch may have been held with the hook switched off, so it
    is left to `memlane import`. `whole` says that a turn which the transcript lacks was undone.
    """
    found: list[Turn] = []
    present: set[str] = set()
    for exchange, turns in conversation.turns([root] * len(conversation.exchanges)):
        ids = [turn.id for turn in turns]
        present.update(ids)
        if watch_last and exchange is conversation.exchanges[-1]:
            session.watched += [each for each in ids[:1] if each not in session.watched]
        if exchange.taken_back:
            undone = (*ids, *(f"work-{first}" for first in ids[:1]))
            found += [turn for each in undone for turn in _withdrawn(session, each)]
        elif not set(ids).isdisjoint(session.watched):
            for turn in turns:
                if session.recorded.get(turn.id) != (version := identity.fingerprint(turn.text)):
                    session.recorded[turn.id] = version
                    found.append(_as_turn(turn))
    for missing in sorted(session.recorded.keys() - present) if whole and present else ():
        found += _withdrawn(session, missing)
    if any(name.startswith("user-") for name in present):
        session.seen = dict(conversation.seen[conversation.session])
    return found
