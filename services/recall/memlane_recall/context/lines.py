"""How memories and turns are worded for a prompt: as statements, dated and attributed."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from memlane_core.domain.state.stamp import SLEEP
from memlane_core.text.quoting import for_prompt, name_for_prompt
from memlane_schemas.memories import Memory
from memlane_schemas.recall import Hit

GAP = "…"
_EXTRACTED_KINDS = ("fact", "preference", "decision", "lesson", "event", "plan", "insight")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def day(time: datetime, zone: ZoneInfo) -> str:
    return f"{time.astimezone(zone):%Y-%m-%d}"


def weekday_and_day(time: datetime, zone: ZoneInfo) -> str:
    """With the weekday a reader can work out what "last Saturday" meant."""
    return f"{time.astimezone(zone):%a} {day(time, zone)}"


def today_line(now: datetime, zone: ZoneInfo) -> str:
    return f"Today is {now.astimezone(zone):%A} {day(now, zone)}."


def is_extracted(memory: Memory) -> bool:
    return memory.author == SLEEP and memory.kind in _EXTRACTED_KINDS


def _extracted_line(memory: Memory, hit: Hit, zone: ZoneInfo) -> str:
    """There are many of these, so they go without a kind and an id, which `recall` gives."""
    dated = _YEAR.search(memory.text)
    lead = {"event": "", "plan": "planned on "}.get(memory.kind, "as of ")
    notes = [
        f"{lead}{day(hit.at, zone)}" if hit.at and not dated else None,
        f"until {day(hit.valid_to, zone)}" if hit.valid_to and not dated else None,
        memory.project and f"project {name_for_prompt(memory.project)}",
        "outdated: its source was edited" if hit.outdated else None,
    ]
    given = ", ".join(filter(None, notes))
    why = f" Why: {memory.rationale}" if memory.rationale and memory.kind != "insight" else ""
    return for_prompt(f"- {memory.text}{why}" + (f" ({given})" if given else ""))


def conflict_line(other: Memory) -> str:
    return f"  This conflicts with another memory, so ask which is right: {for_prompt(other.text)}"


def memory_line(memory: Memory, hit: Hit, zone: ZoneInfo, *, dated: bool = True) -> str:
    if is_extracted(memory):
        is_plain = not dated and not hit.outdated
        return for_prompt(f"- {memory.text}") if is_plain else _extracted_line(memory, hit, zone)
    labels = [
        memory.kind,
        memory.project and f"project {name_for_prompt(memory.project)}",
        f"since {day(hit.at, zone)}" if hit.at else None,
        f"until {day(hit.valid_to, zone)}" if hit.valid_to else None,
        "outdated: its source was edited" if hit.outdated else None,
        f"id {memory.id}",
    ]
    details = {
        "Why": memory.rationale,
        "Options rejected": "; ".join(memory.rejected_options),
        "Cause": memory.cause,
        "Fix": memory.fix,
        "Steps": " ".join(f"({number}) {step}" for number, step in enumerate(memory.steps, 1)),
        "Also called": ", ".join(memory.aliases),
    }
    lines = [f"- [{', '.join(filter(None, labels))}] {for_prompt(memory.text, multiline=True)}"]
    lines += [
        f"  {name}: {for_prompt(text, multiline=True)}" for name, text in details.items() if text
    ]
    return "\n".join(lines)


def reminder_line(at: datetime, text: str, zone: ZoneInfo) -> str:
    return f"{at.astimezone(zone):%Y-%m-%d %H:%M}: {for_prompt(text)}"


def outdated_note(hit: Hit | None) -> str:
    if not hit or not hit.outdated:
        return ""
    now = "; ".join(replacement.text for replacement in hit.replaced_by)
    return f" [outdated; now: {now}]" if now else " [outdated]"


def turn_line(who: str, text: str, hit: Hit | None = None) -> str:
    return f"{name_for_prompt(who)}: {for_prompt(text + outdated_note(hit), multiline=True)}"
