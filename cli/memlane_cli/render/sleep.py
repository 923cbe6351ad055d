"""Reports of sleep, for people."""

from typing import TYPE_CHECKING

from memlane_cli.render.output import say, shorten, table

if TYPE_CHECKING:
    from memlane_schemas.sleep import Report, Sleeps, Slept

_SHOWN = 5
_COUNTS = {
    "turns": "New turns",
    "summaries": "Topic summaries",
    "entities": "People and projects",
    "links": "Links",
    "read": "Turns read by the model",
    "extracted": "Memories extracted",
    "superseded": "Superseded",
    "ended": "Ended",
    "contradictions": "Contradictions kept",
    "skipped": "Known already",
    "dropped": "Dropped as unfounded",
    "insights": "Insights",
    "blocks": "Edits of the human block",
    "thread_summaries": "Thread summaries",
    "merged": "Duplicates merged",
    "retracted": "Retracted",
    "archived": "Faded and archived",
    "cooled": "Turns gone cold",
    "parked": "Parked",
    "tokens": "Model tokens",
}


def _counts(report: "Report") -> dict[str, int]:
    return {name: count for name in _COUNTS if (count := getattr(report, name))}


def describe(slept: "Slept") -> None:
    if slept.dry_run:
        say(f"A preview of {slept.space}; nothing was changed.")
    for name, count in _counts(slept).items():
        say(f"{_COUNTS[name]}: {count}")
        deeds = [deed for deed in slept.deeds if deed.what == name][:_SHOWN]
        for deed in deeds:
            say("  " + "  ".join(filter(None, (deed.id, shorten(deed.text, 110)))))
        if deeds and count > len(deeds):
            say(f"  and {count - len(deeds)} more")
    if not _counts(slept):
        say(f"Nothing to do in {slept.space}.")
    if slept.proposed:
        say(f"{slept.proposed} of these wait for you in `memlane review`.")
    if slept.parked:
        say("`memlane retry` gives parked work to the model again.")
    if slept.unread:
        say(f"The model has {slept.unread} turns still to read.")
    if slept.dry_run and (due := slept.estimate):
        cost = "" if due.cost is None else f", or ${due.cost:,.2f}"
        say(f"That will take about {due.calls:,} calls and {due.tokens:,} tokens{cost}.")
    for problem in slept.problems:
        say(f"Left for later: {problem}.")


def _outline(report: "Report") -> str:
    counts = (f"{_COUNTS[name].lower()} {count}" for name, count in _counts(report).items())
    return "; ".join([", ".join(counts) or "nothing to do", *report.problems])


def list_reports(found: "Sleeps") -> None:
    rows = ((r.started_at, r.task, f"{r.seconds:.1f}", _outline(r)) for r in found.reports)
    table(("Started", "Task", "Seconds", "What"), rows, empty="No sleep yet.")
