"""Decides what each sentence is in the light of the rest of its thread.

"I'm 52 and my wife is ill" is a statement, unless it follows "let's play" or "translate this".
A hidden Markov model says how likely each kind of sentence is after each other kind, and the
network's verdicts on the single sentences are its evidence.
"""

import numpy as np

from memlane_core.base.arrays import Floats, Mask
from memlane_core.statements import weights
from memlane_core.statements.labels import Kind

# The states are the kinds, and then these four, in which a sentence continues what was opened
# before it. Such a sentence need show no sign of that: it may read just like a statement.
MORE_FICTION, MORE_BORROWED, MORE_SUPPOSED, IDLE_IN_PLAY = range(len(Kind), len(Kind) + 4)
STATES = IDLE_IN_PLAY + 1
PLAYING = [Kind.OPENS_PLAY, Kind.FICTION, MORE_FICTION, IDLE_IN_PLAY]
QUOTING = [Kind.BORROWED, MORE_BORROWED, Kind.OPENS_SUPPOSE, Kind.SUPPOSED, MORE_SUPPOSED]
_CONTINUED = [Kind.FICTION, Kind.BORROWED, Kind.SUPPOSED]
_OPENING = [Kind.OPENS_PLAY, Kind.OPENS_QUOTE, Kind.OPENS_SUPPOSE]
# These were chosen on lives that the network was not trained on. Its dropout makes it too unsure.
_TRUST, _PRIOR_TRUST = 1.2, 0.7
# It is worse to miss a statement, or the start of make-believe, than to suspect one without need.
# Real chats have far more plain requests than the examples do, so those are favoured too.
_STATEMENT_WEIGHT, _OPENING_WEIGHT, _NONE_WEIGHT = 4.0, 4.0, 1.5
# A role-play takes in the rest of its thread, so a trace of one in a greeting counts for nothing.
_FAINT_PLAY = 0.05
_LIKE_A_STATEMENT = 0.6
# A message with more sentences than this is mostly pasted material.
_USUAL_SENTENCES = 8


def state_of(kind: Kind, before: int | None) -> int:
    """Return the state of a labelled sentence, given the state of the one before it."""
    if before in PLAYING and kind in (Kind.FICTION, Kind.NONE):
        return MORE_FICTION if kind == Kind.FICTION else IDLE_IN_PLAY
    if before in (Kind.OPENS_QUOTE, *QUOTING) and kind in _CONTINUED:
        return MORE_SUPPOSED if kind == Kind.SUPPOSED else MORE_BORROWED
    return kind


def _evidence(kinds: Floats, prior: Floats) -> Floats:
    own = ((kinds + np.float32(1e-4)) / prior**_PRIOR_TRUST) ** _TRUST
    own[:, Kind.STATEMENT] *= _STATEMENT_WEIGHT
    own[:, _OPENING] *= _OPENING_WEIGHT
    plays = kinds[:, Kind.OPENS_PLAY]
    own[:, Kind.OPENS_PLAY] *= plays**2 / (plays**2 + _FAINT_PLAY**2)
    own[:, Kind.NONE] *= _NONE_WEIGHT
    continued = own[:, _CONTINUED] + _LIKE_A_STATEMENT * own[:, [Kind.STATEMENT]]
    return np.concatenate([own, continued, own[:, [Kind.NONE]]], axis=1)


def in_context(kinds: Floats, opens_message: Mask, opens_thread: Mask) -> Floats:
    """Return each sentence's probability of each state. Sentences come thread by thread, in order.

    All threads take each step together, so the time follows the length of the longest.
    """
    fitted = weights.load()
    evidence = _evidence(kinds, fitted["kind_prior"])
    message = opens_message.cumsum()
    length = np.bincount(message)[message]
    evidence[:, Kind.STATEMENT] *= np.minimum(_USUAL_SENTENCES / length, 1) ** 2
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
