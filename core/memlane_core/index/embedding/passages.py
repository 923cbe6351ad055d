"""Cuts a long text into passages, so that its end can be found too."""

import hashlib
import math
import re
from collections.abc import Iterable

from memlane_core.text.terms import RUN, fold, terms_of


def windows(length: int, size: int, overlap: int) -> list[tuple[int, int]]:
    """Return the fewest equal, overlapping ranges that cover `length`."""
    if length <= size:
        return [(0, length)]
    count = math.ceil((length - overlap) / (size - overlap))
    step = math.ceil((length - overlap) / count)
    return [(n * step, min((n + 1) * step + overlap, length)) for n in range(count)]


def gists(passages: Iterable[str]) -> list[str]:
    """Reduce each passage to the keywords that no earlier passage had."""
    known: set[tuple[int, ...]] = {()}
    found = []
    for passage in passages:
        words = {terms_of(fold(word)): word for word in dict.fromkeys(RUN.findall(passage))}
        found.append(" ".join(word for terms, word in words.items() if terms not in known))
        known.update(words)
    return found


def model_key(name: str, *what_shapes_vectors: object) -> str:
    """Return a name for the model that is safe in a path and in a subject."""
    label = re.sub(r"[^a-z0-9]+", "-", name.rstrip("/").rpartition("/")[2].lower())[:40]
    return f"{label}-{hashlib.sha256(repr(what_shapes_vectors).encode()).hexdigest()[:10]}"
