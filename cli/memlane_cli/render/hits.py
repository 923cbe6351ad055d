"""Hits, contexts and the profile as tables."""

from typing import TYPE_CHECKING

from memlane_cli.render.output import note, say, shorten, table

if TYPE_CHECKING:
    from memlane_schemas.profile import Profile
    from memlane_schemas.recall import Context, Hit, Recalled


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


def describe_context(context: "Context") -> None:
    say(context.text)
    if context.reasons is not None:
        rows = (
            ("yes" if each.included else "no", each.text, each.thread or each.id, each.why)
            for each in context.reasons
        )
        table(("Given", "Text", "Source", "Why"), rows, empty="Nothing bears on this request.")


def describe_profile(profile: "Profile") -> None:
    rows = (
        (facet.name * (n == 0), entry.at.date(), entry.text, entry.thread or f"memory {entry.id}")
        for facet in profile.facets
        for n, entry in enumerate(facet.entries)
    )
    table(("Facet", "Said", "Text", "Source"), rows, empty="Nothing is known yet.")
    if profile.omitted:
        note(f"{profile.omitted} more did not fit. Raise --budget to see them.")
    if not profile.complete:
        note("Memlane is still reading your history, so some things may be missing.")
