"""Applies a request's `filter` to turns and to memories, before anything is ranked."""

import numpy as np

from memlane_core.base.arrays import Ints, Mask
from memlane_core.base.times import micros
from memlane_core.domain.labels import label_hashes
from memlane_recall.index.labels import LabelIndex
from memlane_recall.index.space import SpaceIndex
from memlane_schemas.recall import Filter


def _by_labels_and_time(wanted: Filter, labels: LabelIndex, times: Ints) -> Mask:
    mask = labels.having(label_hashes(wanted.tags, wanted.metadata))
    if wanted.since:
        mask &= times >= micros(wanted.since)
    if wanted.until:
        mask &= times <= micros(wanted.until)
    return mask


def filter_turns(space: SpaceIndex, allowed: Mask, wanted: Filter | None) -> Mask:
    if wanted is None:
        return allowed
    turns = space.turns
    mask = allowed & _by_labels_and_time(wanted, turns.labels, turns.said_at.values)
    for name in ("thread", "role", "speaker"):
        if (value := getattr(wanted, name)) is not None:
            mask &= getattr(turns, name).equals(value)
    return mask


def filter_memories(space: SpaceIndex, allowed: Mask, wanted: Filter | None) -> Mask:
    """A memory has no thread, role or speaker, and its time is when it became true."""
    if wanted is None:
        return allowed
    if wanted.thread or wanted.role or wanted.speaker:
        return np.zeros_like(allowed)
    memories = space.memories
    return allowed & _by_labels_and_time(wanted, memories.labels, memories.periods.values[:, 0])
