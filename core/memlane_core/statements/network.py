"""The network: a sentence's words and vector in, labels and matching vectors out."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Floats, Ints, Mask
from memlane_core.statements import lexicon
from memlane_core.statements.labels import TOPICS, Kind, Purpose
from memlane_core.text.sentences import Span

MATCH_SIZE = 64
_QUOTATION_MARK = re.compile(r'["\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d]')

Weights = Mapping[str, Floats]


class Outputs(NamedTuple):
    """One row a sentence. Labels are logits."""

    kinds: Floats
    topics: Floats
    change: Floats
    key: Floats
    """As a statement, a vector that lies near the `query` of the requests that it bears on."""
    wanted: Floats
    """As a request, the topics that it calls for."""
    purposes: Floats
    query: Floats


SIZES = (len(Kind), len(TOPICS), 1, MATCH_SIZE, len(TOPICS), len(Purpose), MATCH_SIZE)
_ENDS = np.cumsum(SIZES).tolist()
_COLUMNS = [slice(end - size, end) for end, size in zip(_ENDS, SIZES, strict=True)]


def split(outputs: Floats) -> Outputs:
    return Outputs(*(outputs[:, columns] for columns in _COLUMNS))


def as_written(text: str, spans: Sequence[Span]) -> list[str]:
    """Return the sentences, with a mark before each that lies within quotation marks."""
    found, read, quoted = [], 0, False
    for start, end in spans:
        quoted ^= len(_QUOTATION_MARK.findall(text, read, start)) % 2 == 1
        found.append('"' * quoted + text[start:end])
        read = start
    return found


class Words(NamedTuple):
    """The words of some sentences in a row, with a boundary before and after each sentence."""

    rows: Ints
    """In the lexicon."""
    capital: Mask
    bounds: Ints


def words_of(sentences: Sequence[str]) -> Words:
    found, bounds = [""], [0]
    for sentence in sentences:
        found += lexicon.words(sentence) or ["."]
        bounds.append(len(found))
        found.append("")
    rows = lexicon.load().find(found)
    rows[bounds] = lexicon.BOUNDARY
    return Words(rows, np.array([word[:1].isupper() for word in found]), np.array(bounds))


def phrases(weights: Weights, sentences: Sequence[str]) -> Floats:
    """Hold each run of three words against the learned phrases, and keep each one's best fit."""
    rows, capital, bounds = words_of(sentences)
    known, common = (
        lexicon.load().vectors.take(rows, 0),
        weights["common"].take(rows, 0, mode="clip"),
    )
    words = np.concatenate([known, common, capital[:, None]], axis=1, dtype=np.float32)
    fits = np.concatenate([words[:-2], words[1:-1], words[2:]], axis=1) @ weights["phrases"]
    # A run whose middle is a boundary lies in two sentences.
    fits[bounds[1:-1] - 1] = -np.inf
    return np.asarray(np.maximum.reduceat(fits, bounds[:-1]) + weights["phrases_bias"]).clip(0)


def unit(vectors: Floats) -> Floats:
    squares = np.einsum("...i,...i->...", vectors, vectors)[..., None]
    return np.asarray(vectors / np.sqrt(squares + np.float32(1e-12)))


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))


def run(weights: Weights, worded: Floats, vectors: Floats, messages: Floats) -> Outputs:
    """Take each sentence's `phrases`, its unit vector, and that of the message that it is in.

    Where the vectors are zero, the network goes by the words alone.
    """
    inputs = np.concatenate([worded, vectors, messages], axis=1)
    hidden = np.maximum(inputs @ weights["hidden"] + weights["hidden_bias"], 0)
    both = np.concatenate([hidden, worded], axis=1)
    return split(both @ weights["outputs"] + weights["outputs_bias"])
