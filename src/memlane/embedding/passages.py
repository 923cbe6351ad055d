"""Where a long text is cut, so that its end is found too."""

import hashlib
import math
import re

from memlane.terms import RUN, fold, terms_of


def windows(length: int, size: int, overlap: int) -> list[tuple[int, int]]:
    """As few equal, overlapping ranges as cover `length`."""
    if length <= size:
        return [(0, length)]
    count = math.ceil((length - overlap) / (size - overlap))
    step = math.ceil((length - overlap) / count)
    return [(n * step, min((n + 1) * step + overlap, length)) for n in range(count)]


def gist(passage: str) -> str:
    """Each word that carries meaning, once: a third as much for a model to read."""
    words = {fold(word): word for word in RUN.findall(passage)}
    return " ".join(word for folded, word in words.items() if terms_of(folded))


def model_key(name: str, *what_shapes_vectors: object) -> str:
    """A name that is safe in a path and in a subject."""
    label = re.sub(r"[^a-z0-9]+", "-", name.rstrip("/").rpartition("/")[2].lower())[:40]
    return f"{label}-{hashlib.sha256(repr(what_shapes_vectors).encode()).hexdigest()[:10]}"
