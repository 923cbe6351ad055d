"""Fits a scorer to examples of evidence among its rivals."""

from typing import NamedTuple

import numpy as np

from memlane_recall.ranking.scorer import Scorer
from memlane_recall.ranking.signals import RULES

_BATCH = 48
_RATE = 0.012
# Each question's measures are stretched at random, since other histories scale them differently.
_STRETCH = 0.3
# Above 1, a turn that is already among the first few is pushed less than one near the tenth.
_EASE = 2


class Plan(NamedTuple):
    networks: int
    units: int
    epochs: int
    decay: float
    decay_direct: float


def _pull(points, labels, rivals):
    """The gradient of a loss that sets each turn of evidence against all its rivals together."""
    odds = np.exp(np.maximum(points - points.max(axis=1, keepdims=True), -60))
    against = (odds * rivals).sum(axis=1, keepdims=True) + 1e-30
    lost = labels * against / (against + _EASE * odds)
    return odds * rivals / against * lost.sum(axis=1, keepdims=True) - lost


def _network(inputs, fixed, labels, rivals, plan, seed):
    """Adam, on standardised measures."""
    chance, width = np.random.default_rng(seed), inputs.shape[2]
    hidden = chance.normal(0, 0.1, (width, plan.units))
    parts = [np.zeros(width), hidden, np.zeros(plan.units), np.zeros(plan.units)]
    direct, hidden, bias, outward = parts = [part.astype(np.float32) for part in parts]
    moments = [[np.zeros_like(part), np.zeros_like(part)] for part in parts]
    decays = (plan.decay_direct, plan.decay, 0, plan.decay)
    order = np.concatenate([chance.permutation(len(inputs)) for _ in range(plan.epochs)])
    batches = np.array_split(order, len(order) // _BATCH)
    for step, batch in enumerate(batches, 1):
        stretch = 1 + _STRETCH * chance.standard_normal((len(batch), 1, width), np.float32)
        given = (inputs[batch] * stretch).reshape(-1, width)
        active = np.maximum(given @ hidden + bias, 0)
        points = (given @ direct + active @ outward).reshape(len(batch), -1) + fixed[batch]
        pull = _pull(points, labels[batch], rivals[batch]).ravel() / len(batch)
        inner = pull[:, None] * outward * (active > 0)
        slopes = (pull @ given, given.T @ inner, inner.sum(axis=0), pull @ active)
        for part, slope, decay, (mean, square) in zip(parts, slopes, decays, moments, strict=True):
            slope += decay * part
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            rate = _RATE * (1 - step / len(batches)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            part -= rate * mean / (np.sqrt(square) + 1e-8)
    return parts


def fit(examples, weights, plan):
    """The mean of several small networks, which is itself one wider network.

    An example has a row for each turn: its measures, its label, and how many turns it stands for.
    """
    table, labels, real = examples[..., :-2], examples[..., -2], examples[..., -1] > 0
    inputs, fixed = table[..., : -len(RULES)], table[..., -len(RULES) :].sum(axis=2)
    mean = inputs[real].mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = inputs[real].std(axis=0, dtype=np.float64).astype(np.float32) + 0.02
    weighted = labels * (weights / weights.mean()).astype(np.float32)[:, None]
    given = (
        (inputs - mean) / spread,
        fixed - 50 * ~real,
        weighted,
        examples[..., -1] * (labels == 0),
    )
    direct, hidden, bias, outward = zip(
        *(_network(*given, plan, n) for n in range(plan.networks)), strict=True
    )
    hidden = np.hstack(hidden).T / spread
    return Scorer(
        direct=np.append(np.mean(direct, axis=0) / spread, np.ones(len(RULES), np.float32)),
        hidden=np.pad(hidden, ((0, 0), (0, len(RULES)))),
        bias=np.hstack(bias) - hidden @ mean,
        outward=np.hstack(outward) / plan.networks,
    )
