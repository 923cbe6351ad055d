"""Decides which of a space's speakers is its owner."""

from collections.abc import Sequence

import numpy as np

from memlane_core.base.arrays import Ints, Mask
from memlane_core.base.hashing import canonical_text


def with_assistant(thread: Ints, by_assistant: Mask) -> Mask:
    """For each turn, tell whether an assistant speaks in its thread."""
    return np.isin(thread, thread[by_assistant])


def with_several(thread: Ints, speaker: Ints, among: Mask) -> Mask:
    """For each turn, tell whether the turns `among` give its thread more than one speaker."""
    someone = np.zeros(int(thread.max(initial=0)) + 1, speaker.dtype)
    someone[thread[among]] = speaker[among]
    return np.isin(thread, thread[among & (speaker != someone[thread])])


def owners(
    names: Sequence[str | None],
    speaker: Ints,
    thread: Ints,
    by_user: Mask,
    by_assistant: Mask,
    owner_name: str,
) -> Mask:
    """For each of the `names`, tell whether it is the owner's. The arrays have a row for each turn.

    A user with no name is the owner. Unless the owner has given their name, so is the one who
    talks most with an assistant, or else the only person who speaks at all.
    """
    found = np.array([name is None for name in names], bool)
    if owner_name:
        wanted = canonical_text(owner_name)
        return np.array([name is None or canonical_text(name) == wanted for name in names], bool)
    named = by_user & ~found[speaker]
    if np.count_nonzero(np.bincount(speaker[named])) > 1:
        named &= with_assistant(thread, by_assistant) & ~with_several(thread, speaker, named)
    if named.any():
        found[np.bincount(speaker[named]).argmax()] = True
    return found
