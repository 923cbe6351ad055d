"""The network: a sentence's vector and spelling in, labels and matching vectors out."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Floats, Ints
from memlane_core.statements.labels import TOPICS, Kind, Purpose
from memlane_core.text.sentences import Span

BUCKETS = 1 << 15
MATCH_SIZE = 64
_GRAM_BYTES = (3, 5, 8)
_GRAM_MASKS = np.array([[(1 << 8 * size) - 1] for size in _GRAM_BYTES], np.uint64)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_SPELT_BYTES = 500
QUOTATION_MARK = re.compile(r'["\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d]')
_QUOTED = '"""""""" '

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


def grams(text: str) -> Ints:
    """Hash every run of a few bytes. The runs carry word order, typos and any script."""
    spelt = f" {text.lower()} ".encode()[:_SPELT_BYTES]
    windows = np.ndarray(len(spelt), "<u8", spelt + bytes(8), strides=(1,))
    return np.ravel(((windows & _GRAM_MASKS) * _MIX >> np.uint64(49)).view(np.int64))


def spelt_as(text: str, spans: Sequence[Span]) -> list[str]:
    """Return the sentences, with a mark before each that lies within quotation marks."""
    found, read, quoted = [], 0, False
    for start, end in spans:
        quoted ^= len(QUOTATION_MARK.findall(text, read, start)) % 2 == 1
        found.append(_QUOTED * quoted + text[start:end])
        read = start
    return found


def spelling(weights: Weights, texts: Sequence[str]) -> Floats:
    table = weights["grams"]
    hashed = map(grams, texts)
    return np.array(
        [np.full(len(own), len(own) ** -0.5, np.float32) @ table.take(own, 0) for own in hashed]
    )


def unit(vectors: Floats) -> Floats:
    squares = np.einsum("...i,...i->...", vectors, vectors)[..., None]
    return np.asarray(vectors / np.sqrt(squares + np.float32(1e-12)))


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))


def run(weights: Weights, spelt: Floats, vectors: Floats, messages: Floats) -> Outputs:
    """Take each sentence's `spelling`, its unit vector, and that of the message that it is in.

    Where the vectors are zero, the network goes by the spelling alone.
    """
    inputs = np.concatenate([spelt, vectors, messages], axis=1)
    hidden = np.maximum(inputs @ weights["hidden"] + weights["hidden_bias"], 0)
    return split(hidden @ weights["outputs"] + weights["outputs_bias"])
