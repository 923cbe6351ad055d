"""A small network that labels each word of a sentence by its spelling and its neighbours."""

import re
from functools import cache, lru_cache
from pathlib import Path
from zlib import crc32

import numpy as np

from memlane_core.base.arrays import Floats
from memlane_core.text.terms import RUN, fold

WEIGHTS = Path(__file__).with_name("fitted") / "people.npz"
BUCKETS = 16_384
REACH = 8
"""How many tokens on each side can affect a word's label."""
EDGE = "\n"
"""The token that stands before and after every sentence."""
TOKEN = re.compile(rf"['\u2019][a-zA-Z]{{1,2}}\b|{RUN.pattern}|\S")
LONGEST_WORD = 24

_OFFSETS = np.arange(-REACH, REACH + 1)
_FADING = 0.8 ** np.abs(_OFFSETS) * (np.abs(_OFFSETS) > 1)
VIEWS = np.array(
    [
        *(offset == _OFFSETS for offset in range(-4, 4)),
        _FADING * (_OFFSETS < 0),
        _FADING * (_OFFSETS > 0),
    ],
    np.float32,
)
"""The network sees the nearest tokens one by one, and the rest of each side as a sum."""


def word_hash(word: str) -> int:
    return crc32(fold(word).replace("\u2019", "'").encode(errors="replace"))


def features(token: str, known: bool) -> list[int]:
    """Return the rows of the table that add up to a token: itself, its case and its pieces.

    A word that was not in the examples would share its rows with one that was, and be taken for it.
    """
    case = "AA" if token[1:].isupper() else "aA" if token[1:] != token[1:].lower() else ""
    shape = f"{case} {token[0].isupper()} {token.isalpha()} {token.isdigit()}"
    word = f"<{fold(token)}>"
    pieces = [word[start : start + 3] for start in range(len(word) - 2)]
    whole = divmod(word_hash(token if known else ""), BUCKETS)  # two rows, which few words share
    parts = map(word_hash, (shape, *pieces, word[-3:], word[-5:]))
    return [part % BUCKETS for part in (*whole, *parts)]


def uses_capitals(tokens: list[str]) -> bool:
    """Whether the writer types capitals, which makes a word without one less likely a name."""
    return any(len(token) > 1 and token.istitle() for token in tokens[1:])


@cache
def weights() -> dict[str, Floats]:
    with np.load(WEIGHTS) as stored:
        loaded = dict(stored)
    loaded["table"] = loaded["table"] * loaded.pop("table_scale")
    return loaded


@cache
def hashes(name: str) -> frozenset[int]:
    """The hashes of the words that the examples hold (`known`), or use most (`common`)."""
    return frozenset(weights()[name].tolist())


@lru_cache(20_000)
def _vector(token: str) -> Floats:
    rows = features(token, word_hash(token) in hashes("known"))
    return np.asarray(weights()["table"][rows].sum(axis=0))


def logits(tokens: list[str]) -> Floats:
    """Return a row of scores for each token of one sentence."""
    fitted, edge = weights(), [_vector(EDGE)] * REACH
    vectors = np.array([*edge, *(_vector(token[:LONGEST_WORD]) for token in tokens), *edge])
    windows = vectors[np.arange(REACH, REACH + len(tokens))[:, None] + _OFFSETS]
    hidden = (VIEWS @ windows).reshape(len(tokens), -1) @ fitted["hidden"]
    hidden += fitted["hidden_bias"][int(uses_capitals(tokens))]
    return np.asarray(np.maximum(hidden, 0) @ fitted["outputs"] + fitted["outputs_bias"])
