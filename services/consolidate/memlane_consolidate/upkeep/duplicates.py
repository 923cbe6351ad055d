"""Merges memories that say the same thing in slightly different words.

Embeddings are no judge of that: they put `left` next to `right`, and Monday next to Tuesday.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache

import Stemmer

from memlane_consolidate.run.writer import MemoryWriter
from memlane_consolidate.words import EXTRACTIVE, names, opens_a_sentence
from memlane_core.base import times
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.memories import MemoryEntry
from memlane_core.text.terms import fold
from memlane_schemas.memories import Memory
from memlane_schemas.operations import Operations

_TOKEN = re.compile(r"-?\d+(?:[.,:/-]\d+)*|\w+|[^\w\s.,;:!'\"()\u2018\u2019\u201c\u201d-]")
_ARTICLE = re.compile(r"^A |(?<= )a ")  # a capital A elsewhere is a name: plan A
_CONTRACTION = re.compile(r"(?<=\w)['\u2019](?:s|re|m)\b")
_LETTERS = re.compile(r"[^\W\d]+")
_NOT = re.compile(r"n['\u2019]t\b")
_FILLER = frozenset(
    """an the is are am do does that really very quite currently now actually also just
    definitely strongly much""".split()
)
# What these apply to depends on where they stand.
_PLACED = frozenset("only even no not never".split())
_SYNONYMS = {
    word: group.split()[0]
    for group in (
        "like enjoy",
        "prefer favor favour",
        "live resid reside",
        "in at",
        "has have",
        "every each",
        "favorite favourite",
        "color colour",
        "begin start",
        "need requir require",
    )
    for word in group.split()
}
_GENERAL_KINDS = ("fact", "preference", "observation")
_DETAILS = ("rationale", "cause", "fix", "steps", "rejected_options", "aliases")
_LONGEST = 200


@lru_cache(maxsize=50_000)
def _root(word: str) -> str:
    """Only endings that keep the tense are cut: `lived` is not `lives`."""
    if len(word) > 3 and word.isalpha() and word.endswith(("s", "ing")):
        word = Stemmer.Stemmer("english", 0).stemWord(word)
    return _SYNONYMS.get(word, word)


def wording(text: str) -> tuple[str, ...]:
    """The words that matter, in order, but from any start: `On Fridays, Ada swims` is
    `Ada swims on Fridays`, while `Ada owes Bob` is not `Bob owes Ada`.
    """
    bare = fold(_NOT.sub(" not", _CONTRACTION.sub("", _ARTICLE.sub("", text))))
    words = tuple(_root(word) for word in _TOKEN.findall(bare) if word not in _FILLER)
    if not 2 < len(words) <= _LONGEST or not _PLACED.isdisjoint(words):
        return words
    least = min(words)
    return min(words[n:] + words[:n] for n, word in enumerate(words) if word == least)


def _lacks_a_name(one: str, other: str) -> bool:
    words = set(_LETTERS.findall(fold(other)))
    return any(
        word not in words
        for name, start in names(one)
        for word in _LETTERS.findall(fold(name))
        if word.endswith("s") or not opens_a_sentence(one, start)
    )


def say_the_same(one: str, other: str) -> bool:
    if not wording(one) or wording(one) != wording(other):
        return False
    return not _lacks_a_name(one, other) and not _lacks_a_name(other, one)


def _loses_nothing(going: Memory, staying: Memory) -> bool:
    return going.key in (None, staying.key) and all(
        not getattr(going, name) or getattr(going, name) == getattr(staying, name)
        for name in _DETAILS
    )


def _seniority(entry: MemoryEntry) -> tuple[object, ...]:
    memory = entry.memory
    details = sum(bool(getattr(memory, name)) for name in _DETAILS)
    return not memory.key, not entry.pinned, -details, entry.start, entry.order


def find_duplicates(state: State, now: int) -> Iterator[tuple[Memory, Memory]]:
    """Pairs of the memory that goes and the one that stays."""
    alike: defaultdict[Hashable, list[MemoryEntry]] = defaultdict(list)
    for entry in state.memories.in_order:
        memory = entry.memory
        holds = entry.status == "active" and state.memories.holds(entry, now)
        if holds and EXTRACTIVE not in memory.tags:
            kind = "fact" if memory.kind in _GENERAL_KINDS else memory.kind
            end = state.memories.end(entry)[0]
            alike[scope(memory.project), kind, end, wording(memory.text)].append(entry)
    for entries in alike.values():
        staying, *others = sorted(entries, key=_seniority)
        for going in others:
            # One that was restored or pinned is wanted as it is.
            untouched = len(going.status_changes) == 1 and not going.pinned
            same = say_the_same(going.memory.text, staying.memory.text)
            if untouched and same and _loses_nothing(going.memory, staying.memory):
                yield going.memory, staying.memory


async def merge_duplicates(writer: MemoryWriter) -> None:
    writer.progress("Merging duplicates")
    for going, staying in find_duplicates(await writer.refresh(), times.micros(times.now())):
        await writer.write(
            Operations.merge,
            ("merge", *sorted((going.id, staying.id))),
            ("merged", f"“{going.text}” into “{staying.text}”"),
            id=going.id,
            into=staying.id,
            reason="They say the same.",
        )
