"""Finding credentials by their issuer's format.

The formats in `gitleaks.json` come from gitleaks, under the licence in `gitleaks.LICENSE`.
`scripts/refresh_gitleaks.py` writes that file.
"""

import json
import os
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from memlane.keywords import KeywordFinder
from memlane.redaction.values import Span, looks_random, pattern

# A key begins a word, or follows a written-out line break, as in pasted JSON.
_START = r"(?a)(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
# Issuers and formats that gitleaks lacks. `mlk_` is Memlane's own.
_MORE_PREFIXES = """sk- sk_ whsec_ gsk_ xai- r8_ nvapi- tvly- pcsk_ lsv2_ GOCSPX- ya29. dckr_pat_
    ABSK dp.st. dp.sa. dp.ct. tskey- sbp_ sb_secret_ sgp_ hvs. sntrys_ HRKU- ATATT3 xoxp-
    xoxe- pypi- mlk_""".split()
_MORE_FORMATS = {
    ".": r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,40}",  # a Discord bot
    ":aa": r"(?:bot)?(\d{8,10}:AA[\w-]{33})",  # a Telegram bot
    "sk.eyj": r"sk\.eyJ[\w-]{20,400}+\.[\w-]{20,}",  # Mapbox
}
_KEY_BYTES = bytes(
    ord("x") if byte < 128 and (chr(byte).isalnum() or chr(byte) in "_+/=-") else ord(" ")
    for byte in range(256)
)
_SHORTEST_RUN = b"x" * 14
# It has a long stretch without a break, unlike the name of a branch.
_ANY_KEY = r"(?:[a-z]{1,12}\.)?(?=[\w+/-]{0,60}?[A-Za-z0-9]{12})[\w+/-]{20,}+"
# Some formats are only an issuer's name and then a hash, which may be that of a commit.
_REVISION = r"(?i)commit|deploy:|release|build|sha|hash"
_REST_OF_KEY = r"(?a)(?:[\w+-]|[/.](?=[\w+/-]{8}))*+=*+"


class _Rule(NamedTuple):
    keywords: list[str]
    source: str


@cache
def _rules() -> list[_Rule]:
    with open(os.path.join(os.path.dirname(__file__), "gitleaks.json"), "rb") as file:
        listed = json.load(file)
    rules = [_Rule(rule["keywords"], _START + rule["pattern"]) for rule in listed["rules"]]
    rules += [_Rule([keyword], _START + source) for keyword, source in _MORE_FORMATS.items()]
    # Issuers change the length of their keys more often than the prefix.
    for prefix in {*_MORE_PREFIXES, *listed["prefixes"]}:
        literal = prefix.replace(".", r"\.")
        rules.append(_Rule([prefix.lower()], rf"{_START}(?<!\w-){literal}{_ANY_KEY}"))
    return rules


@cache
def _finder() -> KeywordFinder:
    return KeywordFinder(keyword for rule in _rules() for keyword in rule.keywords)


def _is_inside_encoded_data(text: str, start: int) -> bool:
    before = text[max(start - 32, 0) : start]
    return bool(pattern(r"[A-Za-z0-9+/]{31}[+/]").fullmatch(before)) and looks_random(before)


def find(text: str, lowered: str) -> Iterator[Span]:
    if _SHORTEST_RUN not in text.encode("ascii", "replace").translate(_KEY_BYTES):
        return
    present = set(_finder().within(lowered))
    for keywords, source in _rules():
        if present.isdisjoint(keywords):
            continue
        end = 0
        while found := pattern(source).search(text, end):
            groups = (n for n in range(1, len(found.groups()) + 1) if len(found[n] or "") >= 12)
            start, end = found.span(next(groups, 0))
            key = text[start:end]
            is_masked = "EXAMPLE" in key or "xxxxxx" in key.lower()
            is_revision = pattern(_REVISION).search(text, found.start(), start)
            is_key = not (is_masked or is_revision) and looks_random(key[-40:], 12)
            if is_key and not _is_inside_encoded_data(text, start):
                rest = pattern(_REST_OF_KEY).match(text, end)
                yield start, (end := rest.end() if rest else end)
