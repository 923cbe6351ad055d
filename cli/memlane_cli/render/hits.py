"""Hits as a table."""

from typing import TYPE_CHECKING

from memlane_cli.render.output import note, shorten, table

if TYPE_CHECKING:
    from memlane_schemas.recall import Hit, Recalled


def _what(hit: "Hit") -> str:
    label = shorten(hit.kind or hit.speaker or hit.role or "")
    lines = [f"{label}: {shorten(hit.excerpt or hit.text)}"]
    if hit.rationale:
        lines.append(f"Why: {shorten(hit.rationale)}")
    if hit.outdated:
        lines.append(" Now: ".join(["Outdated.", *(shorten(now.text) for now in hit.replaced_by)]))
    if hit.signals:
        telling = sorted((s for s in hit.signals if abs(s.share) >= 0.005), key=lambda s: -s.share)
        lines.append(f"({', '.join(f'{signal.name} {signal.share:.0%}' for signal in telling)})")
    return "\n".join(lines)


def describe(found: "Recalled") -> None:
    rows = (
        (
            f"{hit.score:.2f}",
            hit.at and hit.at.date().isoformat(),
            shorten(f"{hit.thread}/{hit.id}", 30) if hit.thread else hit.id,
            _what(hit),
        )
        for hit in found.hits
    )
    table(("Score", "When", "Id", "What"), rows, empty="Nothing found.")
    if not found.complete:
        note("The index is still catching up, so there may be more.")
