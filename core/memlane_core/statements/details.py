"""A statement's details as one row of small integers, which gives every replica the same scores."""

from typing import NamedTuple

import numkong
import numpy as np
from numpy.typing import NDArray

from memlane_core.base.arrays import Floats
from memlane_core.statements.labels import TOPICS, Purpose
from memlane_core.statements.network import MATCH_SIZE, Outputs, sigmoid

Rows = NDArray[np.int8]

TOPIC_COLUMNS = slice(0, len(TOPICS))
CHANGE = TOPIC_COLUMNS.stop
LEANS = CHANGE + 1
"""How likely it is that the sentence cannot be understood without the one before."""
_KEY = slice(LEANS + 1, LEANS + 1 + MATCH_SIZE)
VECTOR = slice(_KEY.stop, None)
_FULL = 127
_KEY_SCALE = 24.0
# A unit vector's numbers seldom lie further than this many standard deviations from zero.
_DEVIATIONS = 4.5


class Probe(NamedTuple):
    """What a request, or another statement, is looking for."""

    topics: Floats
    query: Floats
    vector: Floats


class Likeness(NamedTuple):
    """One value for each statement."""

    topics: Floats
    match: Floats
    cosine: Floats


def vector_scale(size: int) -> float:
    return float(_FULL * size**0.5 / _DEVIATIONS)


def _rounded(values: Floats) -> Rows:
    return np.asarray(np.rint(values.clip(-_FULL, _FULL)), np.int8)


def pack(outputs: Outputs, vectors: Floats) -> Rows:
    leans = outputs.purposes[:, [Purpose.FOLLOWUP]]
    labels = sigmoid(np.concatenate([outputs.topics, outputs.change, leans], axis=1))
    parts = [labels * _FULL, outputs.key * _KEY_SCALE, vectors * vector_scale(vectors.shape[1])]
    return _rounded(np.concatenate(parts, axis=1))


def probabilities(labels: Rows) -> Floats:
    return np.asarray(labels * np.float32(1 / _FULL))


def vectors(rows: Rows) -> Floats:
    packed = rows[..., VECTOR]
    return np.asarray(packed * np.float32(1 / vector_scale(packed.shape[-1])))


def compare(rows: Rows, probe: Probe) -> Likeness:
    scales = np.array([_FULL, _KEY_SCALE, vector_scale(len(probe.vector))], np.float32)
    wanted = np.zeros((3, rows.shape[1]), np.float32)
    wanted[0, TOPIC_COLUMNS], wanted[1, _KEY], wanted[2, VECTOR] = probe
    dots = np.empty((3, len(rows)), np.float32)
    numkong.cdist(_rounded(wanted * scales[:, None]), rows, metric="dot", out=dots)
    dots /= scales[:, None] ** 2
    return Likeness(dots[0], dots[1] / MATCH_SIZE**0.5, dots[2])
