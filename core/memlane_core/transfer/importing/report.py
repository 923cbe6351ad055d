"""What became of everything that an import read."""

from dataclasses import dataclass, field

from memlane.errors import InvalidRequest
from memlane_core.transfer.importing.items import Skipped
from memlane_schemas.storage.backup import Novelty
from memlane_schemas.unicode import well_formed

ERASED = Skipped("erased here earlier")
OUTDATED = Skipped("an older version of what has been imported")
CUT_OFF = "it is cut off, so the file is incomplete"
_EXAMPLES = 5
_REASONS = 100


@dataclass(slots=True)
class Counts:
    imported: int = 0
    known: int = 0
    skipped: int = 0


@dataclass
class SkipReason:
    reason: str
    count: int = 0
    examples: list[str] = field(default_factory=list)


@dataclass
class ImportReport:
    """Counts what an import read.

    `events` are those of a restored export, and `proposed` memories also count as imported.
    """

    dry_run: bool = False
    formats: list[str] = field(default_factory=list)
    turns: Counts = field(default_factory=Counts)
    memories: Counts = field(default_factory=Counts)
    links: Counts = field(default_factory=Counts)
    events: Counts = field(default_factory=Counts)
    proposed: int = 0
    withdrawn: int = 0
    """Turns and notes of an earlier import that their source no longer has."""
    skipped: list[SkipReason] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)
    """Files that are cut off or damaged, and so were only partly imported."""
    position: int = 0
    """The log's position afterwards, whether this import or an earlier one wrote the turns."""

    def skip(self, counts: Counts | None, skipped: Skipped, where: str = "") -> None:
        if counts:
            counts.skipped += 1
        reason = self._reason(skipped.reason) or self._reason("other reasons", always=True)
        assert reason
        reason.count += 1
        if len(reason.examples) < _EXAMPLES and (where or skipped.detail):
            example = well_formed(": ".join(filter(None, (where, skipped.detail))))
            reason.examples += [] if example in reason.examples else [example]

    def _reason(self, text: str, *, always: bool = False) -> SkipReason | None:
        text = well_formed(text)
        for reason in self.skipped:
            if reason.reason == text:
                return reason
        if len(self.skipped) >= _REASONS and not always:
            return None
        self.skipped.append(SkipReason(text))
        return self.skipped[-1]

    def count(self, counts: Counts, novelty: Novelty) -> None:
        if novelty == "new":
            counts.imported += 1
        elif novelty == "known":
            counts.known += 1
        else:
            self.skip(counts, ERASED)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def recognise(self, title: str) -> None:
        if title not in self.formats:
            self.formats.append(title)

    @property
    def found_anything(self) -> bool:
        kinds = (self.turns, self.memories, self.events)
        settled = (ERASED.reason, OUTDATED.reason)
        understood = self.withdrawn or any(each.reason in settled for each in self.skipped)
        return bool(understood) or any(counts.imported or counts.known for counts in kinds)

    def mark_incomplete(self, path: object) -> None:
        if str(path) not in self.incomplete:
            self.incomplete.append(str(path))

    def _shortfall(self) -> str:
        return (
            f"Partly imported. {', '.join(self.incomplete[:10])}: cut short or damaged, so part "
            "of it is missing. Importing a whole copy adds the rest."
        )

    def check_complete(self) -> None:
        if self.incomplete:
            raise InvalidRequest(self._shortfall())

    def so_far(self) -> str:
        counted = {kind: getattr(self, kind) for kind in ("turns", "memories", "events")}
        done = {kind: counts.imported + counts.known for kind, counts in counted.items()}
        return ", ".join(f"{count:,} {kind}" for kind, count in done.items() if count)

    def reasons(self) -> list[str]:
        self.skipped.sort(key=lambda reason: -reason.count)
        return [
            f"{each.count}: {each.reason}" + (f" ({each.examples[0]})" if each.examples else "")
            for each in self.skipped
        ]

    def describe(self) -> str:
        extent = ", which was only partly imported" if self.incomplete else ""
        lines = [f"Read {', '.join(self.formats)}{extent}."]
        verb = "to import" if self.dry_run else "imported"
        for kind in ("turns", "memories", "links", "events"):
            if (counts := getattr(self, kind)) != Counts():
                lines.append(
                    f"{kind.title()}: {counts.imported} {verb}, {counts.known} already known, "
                    f"{counts.skipped} skipped."
                )
        if self.proposed:
            lines.append(f"Of the memories, {self.proposed} wait for you in `memlane review`.")
        if self.withdrawn:
            done = "To withdraw" if self.dry_run else "Withdrawn"
            lines.append(f"{done}: {self.withdrawn} that the source no longer has.")
        if self.skipped:
            lines += ["Skipped:", *(f"  {reason}" for reason in self.reasons())]
        lines += [f"Note: {warning}" for warning in self.warnings]
        return "\n".join([*lines, "Nothing was written."] if self.dry_run else lines)
