"""Decides what each sentence is in the light of the rest of its thread.

"I'm 52 and my wife is ill" is a statement, unless it follows "let's play" or "translate this".
A hidden Markov model says how likely each kind of sentence is after each other kind, and the
network's verdicts on the single sentences are its evidence.
"""

import numpy as np

from memlane_core.base.arrays import Floats, Mask
from memlane_core.statements import weights
from memlane_core.statements.labels import Kind

IN_PLAY = len(Kind)
"""One more state: a sentence that tells nothing, during a role-play that is still going on."""
STATES = IN_PLAY + 1
PLAYING = [Kind.FICTION, Kind.OPENS_PLAY, IN_PLAY]
# Sentences of one message share evidence, so each one's counts for less than in full.
_TRUST = 0.9
_PRIOR_TRUST = 0.7
# Make-believe is much rarer in life than among the examples.
_RARITY = np.ones(len(Kind), np.float32)
_RARITY[[Kind.FICTION, Kind.BORROWED]] = 0.5


def _evidence(kinds: Floats, prior: Floats) -> Floats:
    likelihood = ((kinds + np.float32(1e-4)) / prior**_PRIOR_TRUST) ** _TRUST * _RARITY
    return np.concatenate([likelihood, likelihood[:, [Kind.NONE]]], axis=1)


def in_context(kinds: Floats, opens_message: Mask, opens_thread: Mask) -> Floats:
    """Return each sentence's probability of each state. Sentences come thread by thread, in order.

    All threads take each step together, so the time follows the length of the longest.
    """
    fitted = weights.load()
    evidence = _evidence(kinds, fitted["kind_prior"])
    moves = fitted["moves"]  # within a message, and from one message to the next
    starts = np.flatnonzero(opens_thread)
    step = np.arange(len(kinds)) - starts[opens_thread.cumsum() - 1]
    order = np.argsort(step, kind="stable")
    steps = np.split(order, np.bincount(step).cumsum()[:-1])
    move = opens_message.astype(np.intp)

    forward, backward = evidence.copy(), np.ones_like(evidence)
    forward[starts] *= fitted["first_state"]
    for rows in steps[1:]:
        before = forward[rows - 1]
        before /= before.sum(axis=1, keepdims=True)
        forward[rows] *= np.einsum("ni,nij->nj", before, moves[move[rows]])
    for rows in steps[:0:-1]:
        after = np.einsum("nij,nj->ni", moves[move[rows]], backward[rows] * evidence[rows])
        backward[rows - 1] = after / after.sum(axis=1, keepdims=True)
    both = forward * backward
    return np.asarray(both / both.sum(axis=1, keepdims=True))
