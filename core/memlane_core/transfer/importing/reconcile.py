"""Decides what each offered turn does to its thread: nothing, a new turn, or an edit."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from memlane_core.base.hashing import digest
from memlane_core.base.times import from_micros, micros
from memlane_core.transfer.importing.items import Edition, ImportedTurn
from memlane_schemas.storage.backup import REVISION, Candidate, Novelty, StoredThread, StoredTurn
from memlane_schemas.turns import Turn, TurnRole
from memlane_schemas.validation.metadata import usable_pairs

Fate = Literal["new", "known", "erased", "outdated"]
_Texts = set[tuple[int, int | None]]
"""The hash and time of each text that is offered."""
WITHDRAWN = "(No longer in the source that it was imported from.)"
_WITHDRAWN_HASH = digest(WITHDRAWN)


@dataclass(slots=True)
class Offer:
    """A turn to import, with the ids under which the log may already have it."""

    said: ImportedTurn
    turn: Turn
    names: list[Candidate]
    """The turn's text under its own id, and under each other id that the log may have for it."""
    size: int
    """The bytes that its names take in a request."""
    written: int | None
    """When its text was written, in microseconds."""
    is_repeat: bool = False

    def change(self, **fields: object) -> None:
        self.turn = self.turn.model_copy(update=fields)
        self.said.id = self.turn.id


def _unused_time(at: int, versions: int) -> datetime:
    """The log ignores the return of an earlier text, unless it comes with a new time."""
    return from_micros(at + versions)


def withdrawal(turn_id: str, role: TurnRole, at: datetime) -> Turn:
    """Make the edit that takes a turn out of recall. Its text stays in the turn's history."""
    return Turn(id=turn_id, role=role, text=WITHDRAWN, at=at, at_inferred=True, synthetic=True)


class Reconciler:
    """Settles the offers for one thread. `revision` dates the edition that they come from."""

    def __init__(self, edition: Edition | None, revision: int | None, held: StoredThread) -> None:
        self._edition, self._revision = edition, revision
        self._unclaimed = {turn.id: turn for turn in held.differing}
        self._differing = set(self._unclaimed)
        self._by_time: defaultdict[int, list[StoredTurn]] = defaultdict(list)
        for turn in held.differing:
            self._by_time[turn.said_at].append(turn)
        self._is_older = revision is not None and revision < held.revision
        self._is_newer = edition is not None and (revision is None or revision > held.revision)

    def settle(self, offers: list[Offer], answers: Iterator[Novelty]) -> list[Fate]:
        """Give each offer the id that it is known by or that it edits, and return their fates."""
        texts = {offer.names[0][1:3] for offer in offers} if self._unclaimed else set()
        fates: list[Fate] = []
        for offer in offers:
            fate = self._fate(offer, {name[0]: next(answers) for name in offer.names}, texts)
            fates.append("known" if offer.is_repeat else fate)
        # An attachment goes with the turn before it, or with the next if it opens the thread.
        beside = next((f for o, f in zip(offers, fates, strict=True) if not o.said.attached), None)
        for place, offer in enumerate(offers):
            if not offer.said.attached:
                beside = fates[place]
            elif beside == "erased" and fates[place] == "new":
                fates[place] = "erased"
        return fates

    def _fate(self, offer: Offer, answers: dict[str, Novelty], texts: _Texts) -> Fate:
        if "erased" in answers.values():
            return "erased"
        known = [name for name, answer in answers.items() if answer == "known"]
        if current := [name for name in known if name not in self._differing]:
            if current[0] != offer.turn.id:
                offer.change(id=current[0])
            return "known"
        if known:  # The thread had this text once, and has another now.
            offer.change(id=known[0])
            held = self._unclaimed.pop(known[0], None)
            if not (held and held.imported and self._is_newer):
                return "known"
            at = micros(offer.turn.at) if offer.turn.at else held.said_at
            offer.change(at=_unused_time(at, held.versions))
            return "new"
        if self._is_older:
            return "outdated"
        if not self._unclaimed or not (held := self._predecessor(offer, texts)):
            return "new"
        del self._unclaimed[held.id]
        offer.change(id=held.id)
        if held.text_hash == offer.names[0][1]:
            return "known"
        is_dated = self._edition is not None and held.imported
        is_late = not is_dated and offer.written is not None and offer.written < held.revision
        return "outdated" if is_late else "new"

    def _predecessor(self, offer: Offer, texts: _Texts) -> StoredTurn | None:
        for name, *_ in offer.names:
            if held := self._unclaimed.get(name):
                return held
        # A message without an id is known by who said it and when.
        turn, marked, edition = offer.turn, offer.said.marked_edited, self._edition
        if marked is None and not (edition and edition.whole and not edition.has_ids):
            return None
        _, text_hash, at, _ = offer.names[0]
        alike = [
            held
            for held in self._by_time.get(at or 0, ())
            if held.id in self._unclaimed and held.role == turn.role
            if marked is None or held.speaker == turn.speaker
        ]
        same = (held for held in alike if held.text_hash == text_hash)
        # Where edits are marked, two messages that both lack the mark are different messages.
        edited = (
            held
            for held in alike
            if (held.text_hash, held.said_at) not in texts
            if marked is not False or held.revision > held.said_at
        )
        return next(same, None) or next(edited, None)

    def withdrawals(self) -> list[Turn]:
        """Withdraw what a newer edition no longer shows. Call this after `settle`."""
        edition = self._edition
        if not (edition and edition.whole and edition.has_ids and self._is_newer):
            return []
        return [
            withdrawal(held.id, held.role, _unused_time(held.said_at, held.versions))
            for held in self._unclaimed.values()
            if held.imported and held.text_hash != _WITHDRAWN_HASH
        ]

    def dated(self, turns: list[Turn]) -> list[Turn]:
        """Record the edition's revision, so that an older export is recognised later."""
        if not turns or self._revision is None:
            return turns
        return [*turns[:-1], with_revision(turns[-1], self._revision)]


def with_revision(turn: Turn, revision: int) -> Turn:
    return turn.model_copy(update={"metadata": usable_pairs({REVISION: revision} | turn.metadata)})
