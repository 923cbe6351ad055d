"""Takes out of a context the sentences that the agent has already been given."""

import re

from memlane import marker
from memlane_core.capture.identity import fingerprint
from memlane_core.text.quoting import CONTINUATION
from memlane_core.text.sentences import sentences

_GAP = "…"
_DAY = re.compile(r"\[(?:\w+ \d{4}-\d\d-\d\d|same day)\]")
_LABEL = re.compile(r"- \[[^\]]*+\] |[^:.!?]{1,40}: |- |")
_START_LETTERS = 30
_TOO_SHORT_TO_REPEAT = 12


def _keys(sentence: str) -> tuple[str, str]:
    """Return the hashes of a sentence and of its start, by which it is known when it is cut."""
    letters = re.sub(r"[\W_]+", "", re.sub(r"^\d+\. ", "", sentence)).lower()
    return fingerprint(letters), fingerprint(letters[:_START_LETTERS])


def _is_heading(entry: str) -> bool:
    return entry.endswith(":") and ": " not in entry and not entry.startswith(("- ", "["))


def _new_part(entry: str, given: set[str]) -> str:
    """Return what is new in an entry, and add it to `given`."""
    label = found[0] if (found := _LABEL.match(entry)) else ""
    body = entry[len(label) :].replace(f"\n{CONTINUATION}", "\n").replace(f" {_GAP} ", "\n")
    said = sentences(body)
    new = [each for each in said if _keys(each)[each.endswith(_GAP)] not in given]
    given.update(key for each in new for key in _keys(each))
    if len(new) == len(said):
        return entry
    is_worth_telling = any(len(sentence) > _TOO_SHORT_TO_REPEAT for sentence in new)
    return f"{label}{_GAP} {' '.join(new)}" if is_worth_telling else ""


def without_given(text: str, given: set[str]) -> str:
    """Return the context without repeats, or nothing if none of it is new. `given` is updated.

    A heading or a day stays only if something stays under it.
    """
    kept: list[str] = []
    today = heading = day = ""
    for entry in re.split(r"\n(?!  )", text):
        if entry.startswith("Today is "):
            today = entry
        elif _is_heading(entry):
            heading, day = entry, ""
        elif _DAY.match(entry):
            is_same = entry.startswith("[same day]") and day
            day = day.partition("]")[0] + entry.removeprefix("[same day") if is_same else entry
        elif entry not in (marker.OPEN, marker.CLOSE, _GAP, "") and (
            new := _new_part(entry, given)
        ):
            kept += filter(None, (heading, day, new))
            heading = day = ""
    if kept and today:
        kept[:0] = filter(None, [_new_part(today, given)])
    return "\n".join([marker.OPEN, *kept, marker.CLOSE]) if kept else ""
