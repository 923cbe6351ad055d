"""Publishing the turns that the log does not have yet."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pydantic import ValidationError

from memlane import Memlane
from memlane.client import RedactedTurn
from memlane_core.base.hashing import digest
from memlane_core.base.times import micros
from memlane_core.domain.screening import mark
from memlane_core.transfer.importing import sifting
from memlane_core.transfer.importing.dates import TimeParser
from memlane_core.transfer.importing.items import (
    DOCUMENT,
    Edition,
    ImportedTurn,
    Item,
    UnreadableItem,
    stored_form,
    usable_metadata,
)
from memlane_core.transfer.importing.reconcile import Offer, Reconciler, with_revision
from memlane_core.transfer.importing.report import OUTDATED, ImportReport
from memlane_core.transfer.seen_counter import SeenCounter
from memlane_schemas import limits
from memlane_schemas.base import explain
from memlane_schemas.storage.backup import Candidate
from memlane_schemas.turns import Turn
from memlane_schemas.unicode import well_formed
from memlane_schemas.validation.metadata import usable_tags

_BATCH_CHARACTERS = 4 << 20
# A batch reaches the log in a burst, and recall must read it before a live turn that follows it.
_BATCH_TURNS = 1000
# The server syncs each event in turn, so this is also how many a live write can wait behind.
_IN_FLIGHT = 16
_OPEN_THREADS = 50_000
_RIVALS = 20
_SECOND = 1_000_000


@dataclass(slots=True)
class _Run:
    """Turns that one event can carry: they have the same thread, project and title."""

    first: ImportedTurn
    source: str
    revision: int | None
    offers: list[Offer] = field(default_factory=list)
    to_record: list[Turn] = field(default_factory=list)

    def takes(self, said: ImportedTurn) -> bool:
        return (self.first.project, self.first.title) == (said.project, said.title)


def _checked(field: str, name: str) -> str:
    if len(name) > limits.NAME_CHARACTERS:
        raise UnreadableItem(f"{field}: is limited to {limits.NAME_CHARACTERS} characters")
    return well_formed(name)


def _text(said: ImportedTurn) -> str:
    if len(said.text) > limits.TURN_BYTES:
        raise UnreadableItem(f"a turn's text is limited to {limits.TURN_BYTES} bytes of UTF-8")
    return stored_form(said.text)


class TurnImporter:
    """Gathers a batch while the one before it is on its way to the log."""

    def __init__(self, memlane: Memlane, report: ImportReport, dates: TimeParser) -> None:
        self._memlane, self._report, self._dates = memlane, report, dates
        self._batch: dict[str, list[_Run]] = {}
        self._turns = self._characters = self._name_bytes = 0
        self._flight: asyncio.Task[None] | None = None
        self._places = asyncio.Semaphore(_IN_FLIGHT)
        self._seen = SeenCounter()
        self._file = 0
        self._last: ImportedTurn | None = None
        self.newest: datetime | None = None
        """The time of the latest turn so far. It may be reset."""
        self._latest: dict[str, datetime] = {}

    async def make_room(self, said: ImportedTurn) -> None:
        """Send the batch if it is full, unless this turn must be judged with the one before it."""
        last, by_time = self._last, said.marked_edited is not None
        if self.may_continue(said) or (by_time and last and said.at == last.at):
            return
        # Another copy of a thread must be compared with what this one leaves.
        is_other_copy = said.edition or (by_time and not last)
        load = max(self._characters / _BATCH_CHARACTERS, self._name_bytes / sifting.REQUEST_BYTES)
        is_full = load > 0.9 or self._turns >= _BATCH_TURNS
        if is_full or (is_other_copy and well_formed(said.thread) in self._batch):
            await self.send()

    def begin_file(self) -> None:
        self._file += 1
        self._last = None
        self._latest.clear()

    def _name(self, said: ImportedTurn, text_hash: int, at: datetime | None) -> str:
        """Derive an id that is the same for the same words at the same time."""
        # The time is used as it was written, so importing with another --timezone doubles nothing.
        clock = at and (at if at.tzinfo is self._dates.zone else at.astimezone(UTC))
        words = f"{said.role} {text_hash} {clock and clock.replace(tzinfo=None)}"
        return f"{digest(words) % 2**64:016x}"

    def _id(self, said: ImportedTurn, text_hash: int, at: datetime | None) -> str:
        if said.id:
            return well_formed(said.id)
        name = self._name(said, text_hash, at)
        nth = self._seen.count(self._file, said.thread, name)
        return name if nth == 1 else f"{name}-{nth}"

    def _turn(self, said: ImportedTurn) -> tuple[Turn, int]:
        text = _text(said)
        text_hash, stated = digest(text), self._dates.read(said.at)
        at = stated or self._latest.get(said.thread) or self._dates.read(said.began)
        if len(self._latest) > _OPEN_THREADS:
            self._latest.clear()
        if at:
            self._latest[said.thread] = at
            self.newest = max(self.newest or at, at)
        elif DOCUMENT[0] not in said.tags:
            self._report.warn("Some turns have no time, so they are dated by their import.")
        try:
            turn = RedactedTurn(
                id=self._id(said, text_hash, stated),
                role=said.role,
                text=text,
                speaker=said.speaker and well_formed(said.speaker),
                at=at,
                at_inferred=said.at_inferred or not stated,
                synthetic=said.synthetic,
                partial=said.partial,
                metadata=usable_metadata(said.metadata, self._report.warn),
                tags=tuple(usable_tags(list(map(well_formed, said.tags)))),
            )
        except ValidationError as error:
            raise UnreadableItem(explain(error)) from None
        return turn, text_hash

    def _is_repeat(self, said: ImportedTurn, turn: Turn, text_hash: int) -> bool:
        if said.original is None:
            return self._seen.count(said.thread, turn.id, text_hash, turn.at) > 1
        return self._seen.count(said.original or turn.id, text_hash) > 1

    def _rivals(self, said: ImportedTurn) -> list[str]:
        found = []
        for rival in said.rivals[:_RIVALS]:
            with suppress(UnreadableItem):  # An unreadable rival was never imported.
                name = rival.id or self._name(
                    rival, digest(_text(rival)), self._dates.read(rival.at)
                )
                found.append(_checked("id", name))
        return found

    def _latest_of(self, times: Iterable[object]) -> int | None:
        found = []
        for written in filter(None, times):
            with suppress(UnreadableItem):
                found.append(self._dates.read(written))
        return max((micros(moment) for moment in found if moment), default=None)

    def _revision(self, edition: Edition | None) -> int | None:
        if edition is None or edition.times is None:
            return None
        return (self._latest_of(edition.times) or 0) + edition.messages

    def _offer(self, said: ImportedTurn, turn: Turn, text_hash: int) -> Offer:
        at = micros(turn.at) if turn.at else None
        threads = list(filter(None, (said.thread, said.parent)))
        # The proxy recorded its own times, so none is compared.
        times = {said.alias(self._memlane.space): None} if said.alias else {}
        # It may have been stored, and erased, by a release that did not redact it.
        texts = dict.fromkeys((turn.text, well_formed(said.text)))
        names: list[Candidate] = [
            (name, text_hash, time, tuple(mark(t, name, text) for t in threads for text in texts))
            for name, time in (dict.fromkeys((turn.id, *self._rivals(said)), at) | times).items()
        ]
        edited = self._latest_of([said.edited]) if said.edited else None
        if said.marked_edited and at:  # The export does not say when, but it was afterwards.
            edited = at + _SECOND
        size = sifting.name_bytes(*(name for name, *_ in names))
        if edited and edited > (at or 0):
            return Offer(said, with_revision(turn, edited), names, size, edited)
        return Offer(said, turn, names, size, None if turn.at_inferred else at)

    def may_continue(self, item: Item) -> bool:
        """Tell whether the last turn's edition may have more turns, which must share its batch."""
        edition = self._last and self._last.edition
        return bool(edition) and (not isinstance(item, ImportedTurn) or item.edition is edition)

    def add(self, said: ImportedTurn, source: str) -> None:
        self._last = said
        try:
            said.thread = _checked("thread", said.thread)
            said.parent = said.parent and _checked("thread", said.parent)
            said.project = said.project and _checked("project", said.project)
            turn, text_hash = self._turn(said)
        except UnreadableItem:
            self._split()
            raise
        said.title = said.title and well_formed(said.title[: limits.NAME_CHARACTERS])
        said.id = turn.id
        is_repeat = self._is_repeat(said, turn, text_hash)
        if is_repeat and not said.edition and said.marked_edited is None:
            self._report.turns.known += 1
            return
        runs = self._batch.setdefault(said.thread, [])
        if not runs or not runs[-1].takes(said):
            if runs:
                self._split()
            runs.append(_Run(said, source, self._revision(said.edition)))
            self._name_bytes += sifting.name_bytes(said.thread, said.parent)
        runs[-1].offers.append(offer := self._offer(said, turn, text_hash))
        offer.is_repeat = is_repeat
        self._turns += 1
        self._characters += len(turn.text)
        self._name_bytes += offer.size

    def _split(self) -> None:
        if self._last and self._last.edition:
            self._last.edition.whole = False

    async def send(self) -> None:
        await self._land()
        batch, self._batch = self._batch, {}
        self._turns = self._characters = self._name_bytes = 0
        self._flight = asyncio.create_task(self._publish(batch)) if batch else None

    async def finish(self) -> None:
        await self.send()
        await self._land()

    def close(self) -> None:
        self._seen.close()
        if self._flight:
            self._flight.cancel()

    async def _land(self) -> None:
        if self._flight:
            await self._flight

    async def _publish(self, batch: dict[str, list[_Run]]) -> None:
        runs = [run for thread in batch.values() for run in thread]
        sifted = await sifting.sift(self._memlane, [run.offers for run in runs])
        report = self._report
        for run, (answers, held) in zip(runs, sifted, strict=True):
            thread = Reconciler(run.first.edition, run.revision, held)
            fates = thread.settle(run.offers, answers)
            for fate in fates:
                if fate == "outdated":
                    report.skip(report.turns, OUTDATED, run.first.title or run.first.thread)
                else:
                    report.count(report.turns, fate)
            new = [each.turn for each, fate in zip(run.offers, fates, strict=True) if fate == "new"]
            withdrawn = thread.withdrawals()
            report.withdrawn += len(withdrawn)
            run.to_record = thread.dated(new + withdrawn)
        if not report.dry_run:
            await asyncio.gather(*map(self._record, batch.values()))

    async def _record(self, runs: Iterable[_Run]) -> None:
        for run in (run for run in runs if run.to_record):
            said, turns = run.first, run.to_record
            async with self._places:
                await self._memlane.record(
                    said.thread, turns, project=said.project, title=said.title, source=run.source
                )
