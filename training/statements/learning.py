"""Fits the network and the model of threads to the examples."""

import random
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse

from memlane_core.statements import network, threads
from memlane_core.statements.labels import TOPICS, Kind, Purpose
from memlane_core.statements.network import MATCH_SIZE, unit
from memlane_core.statements.reader import pooled
from training.statements import corpus
from training.statements.corpus import Told

COSINE_WEIGHT = 10.0
"""The matching vectors learn only what this much of the embedder's own cosine leaves out."""
SPELLING, HIDDEN = 24, 512
BATCH, PAIRS = 384, 128
EPOCHS = 18
RATE = 3e-3
DECAY = 0.1
DROPOUT = 0.4
# The shares of examples that are seen by spelling alone, pooled, and without their message.
SPELLING_ALONE, POOLED, NO_MESSAGE = 0.08, 0.2, 0.5
# A unit vector's numbers are small, and learn too slowly beside the others unless they are scaled.
VECTOR_SCALE = 12.0
# A false claim inside a role-play or a quotation reads like a true one. If it counted in full, the
# network would take any plain "I have a cat" for fiction.
CONTINUED = 0.12
PLAIN_BYTES = 45
LOSSES = {"kinds": 1.0, "topics": 0.7, "change": 0.7, "wanted": 0.5, "purposes": 1.0, "match": 0.3}


class Examples(NamedTuple):
    """One row a sentence or request."""

    grams: scipy.sparse.csr_array
    vectors: np.ndarray
    pooled: np.ndarray
    """The vectors as they are within their messages."""
    messages: np.ndarray
    targets: np.ndarray
    known: np.ndarray
    """How much each target counts. It is zero where an example says nothing of it."""
    pairs: np.ndarray
    """The rows of a statement and of its request."""


def _spans(message):
    ends = np.cumsum([len(told.text) for told in message]).tolist()
    starts = [0, *ends[:-1]]
    return [(a, a + len(told.text.rstrip())) for a, told in zip(starts, message, strict=True)]


def _labels(rows):
    targets, known = np.zeros((2, len(rows), sum(network.SIZES)), np.float32)
    right, counts = network.split(targets), network.split(known)
    for row, example in enumerate(rows):
        if isinstance(example, Told):
            right.kinds[row, example.kind], counts.kinds[row] = 1, LOSSES["kinds"]
            if threads.MORE_FICTION <= example.state <= threads.MORE_SUPPOSED:
                counts.kinds[row] *= CONTINUED
            if example.kind == Kind.STATEMENT:
                right.topics[row, example.topics], counts.topics[row] = 1, LOSSES["topics"]
                right.change[row], counts.change[row] = example.change, LOSSES["change"]
            continue
        right.wanted[row, example.topics], counts.wanted[row] = 1, LOSSES["wanted"]
        right.purposes[row, example.purposes], counts.purposes[row] = 1, LOSSES["purposes"]
        if Purpose.STORY not in example.purposes:
            right.kinds[row, Kind.NONE], counts.kinds[row] = 1, LOSSES["kinds"]
    return targets, known


def prepare(data, embed, copies=1):
    """`embed` gives a text's token vectors. Each statement is put in `copies` messages."""
    placed = [each for n in range(copies) for each in corpus.in_messages(data, random.Random(n))]
    messages = [message for message, _ in placed] + [m for thread in data.threads for m in thread]
    messages += corpus.word_salad(data, random.Random(0), len(data.threads) // 4)
    requests = [asked for _, asked in data.pairs] + data.requests
    rows = [told for message in messages for told in message]
    firsts = np.cumsum([0, *(len(message) for message, _ in placed)])
    pairs = [(firsts[n] + at, len(rows) + n % len(data.pairs)) for n, (_, at) in enumerate(placed)]

    alone, within, wholes, spelt = [], [], [], []
    for message in messages:
        text, spans = corpus.text_of(message), _spans(message)
        read = embed(text)
        wholes.append(unit(read.pooled[None]).repeat(len(message), axis=0))
        within.append(pooled(read, spans))
        alone.append(unit(np.array([embed(text[start:end]).pooled for start, end in spans])))
        spelt += network.spelt_as(text, spans)
    asked = unit(np.array([embed(request.text).pooled for request in requests]))

    hashed = [network.grams(text) for text in (*spelt, *(request.text for request in requests))]
    counts = np.array([len(each) for each in hashed])
    values = (counts**-0.5).astype(np.float32).repeat(counts)
    layout = (values, np.concatenate(hashed), np.append(0, counts.cumsum()))
    return Examples(
        scipy.sparse.csr_array(layout, (len(hashed), network.BUCKETS)),
        np.concatenate([*alone, asked]),
        np.concatenate([*within, asked]),
        np.concatenate([*wholes, asked]),
        *_labels(rows + requests),
        np.array(pairs),
    )


def _initial(size, chance):
    inputs = SPELLING + 2 * size
    shapes = {
        "grams": ((network.BUCKETS, SPELLING), 0.003),
        "hidden": ((inputs, HIDDEN), inputs**-0.5),
        "hidden_bias": ((HIDDEN,), 0),
        "outputs": ((HIDDEN, sum(network.SIZES)), 0.02),
        "outputs_bias": ((sum(network.SIZES),), 0),
    }
    weights = {
        name: chance.normal(0, spread, shape).astype(np.float32)
        for name, (shape, spread) in shapes.items()
    }
    bias = network.split(weights["outputs_bias"][None])
    bias.topics[:] = bias.wanted[:] = -np.log(len(TOPICS))
    return weights


def _input_scale(size):
    return np.repeat([1, VECTOR_SCALE, VECTOR_SCALE / 2], [SPELLING, size, size]).astype(np.float32)


def _errors(logits, targets, known, vectors):
    """Return the loss's slope at each output. A batch begins with statements, then requests."""
    predicted, given = network.sigmoid(logits), network.split(logits)
    network.split(predicted).kinds[:] = network.softmax(given.kinds)
    errors = (predicted - targets) * known
    told, asked = slice(PAIRS), slice(PAIRS, 2 * PAIRS)
    scores = given.query[asked] @ given.key[told].T / MATCH_SIZE**0.5
    scores += COSINE_WEIGHT * vectors[asked] @ vectors[told].T
    missed = network.softmax(scores) - np.eye(PAIRS, dtype=np.float32)
    missed *= LOSSES["match"] / MATCH_SIZE**0.5
    slopes = network.split(errors)
    slopes.query[asked], slopes.key[told] = missed @ given.key[told], missed.T @ given.query[asked]
    return errors / len(errors)


def _gradients(weights, examples, rows, chance):
    def dropout(shape):
        return (chance.random(shape, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)

    grams, vectors = examples.grams[rows], examples.vectors[rows]
    blurred = chance.random(len(rows)) < POOLED
    vectors[blurred] = examples.pooled[rows[blurred]]
    grams.data *= dropout(len(grams.data))
    inputs = np.hstack([grams @ weights["grams"], vectors, examples.messages[rows]])
    scale = dropout(inputs.shape) * _input_scale(vectors.shape[1])
    scale[chance.random(len(rows)) < SPELLING_ALONE, SPELLING:] = 0
    scale[chance.random(len(rows)) < NO_MESSAGE, -vectors.shape[1] :] = 0
    inputs *= scale
    hidden = inputs @ weights["hidden"] + weights["hidden_bias"]
    passed = dropout(hidden.shape) * (hidden > 0)
    hidden *= passed
    logits = hidden @ weights["outputs"] + weights["outputs_bias"]

    errors = _errors(logits, examples.targets[rows], examples.known[rows], vectors)
    at_hidden = errors @ weights["outputs"].T * passed
    return {
        "grams": grams.T @ (at_hidden @ weights["hidden"][:SPELLING].T * scale[:, :SPELLING]),
        "hidden": inputs.T @ at_hidden,
        "hidden_bias": at_hidden.sum(axis=0),
        "outputs": hidden.T @ errors,
        "outputs_bias": errors.sum(axis=0),
    }


def adam(weights, steps, rate, gradients):
    """Improve `weights` in place, at a rate that rises briefly and then falls to nothing."""
    means, squares = ({name: np.zeros_like(each) for name, each in weights.items()} for _ in "12")
    for step in range(1, steps + 1):
        now = rate * min(step / (0.05 * steps), 1.05 * (1 - step / steps))
        for name, slope in gradients().items():
            mean, square = means[name], squares[name]
            mean *= 0.9
            mean += slope
            slope *= slope
            square *= 0.99
            square += slope
            np.sqrt(square, out=slope)
            slope += 1e-5
            np.divide(mean, slope, out=slope)
            slope *= now
            weights[name] *= 1 - now * DECAY
            weights[name] -= slope


def fit_network(examples):
    """The same examples and embedder give the same weights."""
    chance, size = np.random.default_rng(0), examples.vectors.shape[1]
    weights = _initial(size, chance)
    others = np.setdiff1d(np.arange(len(examples.vectors)), examples.pairs)
    # Each purpose has few examples, so they are drawn more often.
    purposeful = np.flatnonzero(network.split(examples.targets).purposes.any(axis=1))
    # So is a statement that is a whole message, which is what a new user tries first.
    stated = network.split(examples.targets).kinds[others, Kind.STATEMENT] > 0
    whole = (examples.vectors[others] * examples.messages[others]).sum(axis=1) > 0.999
    short = np.diff(examples.grams.indptr)[others] < 3 * PLAIN_BYTES
    others = np.concatenate([others, *[purposeful] * 3, *[others[stated & whole & short]] * 4])

    def gradients():
        pairs = examples.pairs[chance.integers(len(examples.pairs), size=PAIRS)]
        rows = np.concatenate([*pairs.T, others[chance.integers(len(others), size=BATCH)]])
        return _gradients(weights, examples, rows, chance)

    adam(weights, EPOCHS * len(np.unique(examples.pairs[:, 1])) // PAIRS, RATE, gradients)
    weights["hidden"] *= _input_scale(size)[:, None]
    seen = network.split(examples.targets * examples.known).kinds
    prior = seen[others].sum(axis=0) / len(others) * BATCH
    prior += seen[examples.pairs.ravel()].sum(axis=0) / len(examples.pairs) * PAIRS
    return weights | {"kind_prior": prior / prior.sum()}


def fit_threads(data):
    """Count which kind of sentence follows which, within a message and between two."""
    first = np.zeros(threads.STATES, np.float32)
    moves = np.zeros((2, threads.STATES, threads.STATES), np.float32)
    for kind in Kind:  # Whatever can happen gets a small count.
        first[kind] = 0.5
        for before in range(threads.STATES):
            moves[:, before, threads.state_of(kind, before)] = 0.2
    for thread in data.threads:
        said = [(place, told.state) for message in thread for place, told in enumerate(message)]
        first[said[0][1]] += 1
        for (_, before), (place, state) in pairwise(said):
            moves[int(place == 0), before, state] += 1
    return {"first_state": first / first.sum(), "moves": moves / moves.sum(axis=2, keepdims=True)}
