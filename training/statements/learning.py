"""Fits the network and the model of threads to the examples."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from memlane_core.base.arrays import ranges
from memlane_core.statements import lexicon, network, threads
from memlane_core.statements.labels import TOPIC, TOPICS, Kind
from memlane_core.statements.network import MATCH_SIZE

# The matching vectors learn only what the embedder's cosine and the topics leave out.
COSINE_WEIGHT, TOPIC_WEIGHT, LEAST_TOPIC = 10.0, 0.6, 0.01
COMMON_WORDS, COMMON_SIZE = 2_000, 15
PHRASES, HIDDEN = 320, 384
BATCH, PAIRS = 384, 128
EPOCHS = 28
RATE, DECAY = 3e-3, 0.15
DROPOUT, PHRASE_DROPOUT, WORD_DROPOUT = 0.4, 0.3, 0.12
MATCH_LOSS = 0.3
# The shares of examples that are seen by their words alone, pooled, and without their message.
WORDS_ALONE, POOLED, NO_MESSAGE = 0.1, 0.2, 0.5
# A unit vector's numbers are small, and learn too slowly beside the others unless they are scaled.
VECTOR_SCALE, WORD_SCALE = 12.0, 0.5 / lexicon.SCALE
PLAIN_CHARACTERS = 45
ESSENTIAL = ("identity.name", "health.allergy", "answers.style")


class Network(nn.Module):
    """The same network as `network.phrases` and `network.run`, with noise added."""

    def __init__(self, examples, chance):
        super().__init__()
        self.examples, self.chance = examples, chance
        self.words = network.words_of(examples.texts)
        self.known = torch.tensor(lexicon.load().vectors * np.float32(WORD_SCALE)).bfloat16()
        size = examples.vectors.shape[1]
        self.common = nn.Embedding(COMMON_WORDS, COMMON_SIZE)
        self.phrases = nn.Linear(3 * (self.known.shape[1] + COMMON_SIZE + 1), PHRASES)
        self.hidden = nn.Linear(PHRASES + 2 * size, HIDDEN)
        self.outputs = nn.Linear(HIDDEN + PHRASES, sum(network.SIZES))
        self.scale = np.repeat(
            np.float32([1, VECTOR_SCALE, VECTOR_SCALE / 2]), [PHRASES, size, size]
        )
        self.common.weight.data *= 0.3
        bias = network.split(self.outputs.bias.data[None])
        bias.topics[:] = bias.wanted[:] = -np.log(len(TOPICS))

    def _dropout(self, values, share):
        kept = self.chance.integers(256, size=values.shape, dtype=np.uint8) >= 256 * share
        return values * torch.tensor(kept * np.float32(1 / (1 - share)), dtype=values.dtype)

    def _worded(self, rows):
        bounds = self.words.bounds
        places, starts = ranges(bounds[rows], bounds[rows + 1] - bounds[rows] + 1)
        found = self.words.rows[places]
        lost = (self.chance.random(len(found)) < WORD_DROPOUT) & (found != lexicon.BOUNDARY)
        found = torch.tensor(np.where(lost, lexicon.UNKNOWN, found))
        common = self.common(found.clamp(max=COMMON_WORDS - 1)).bfloat16()
        capital = torch.tensor(self.words.capital[places, None]).bfloat16()
        words = torch.cat([self.known[found], common, capital], 1)
        fits = self.phrases(torch.cat([words[:-2], words[1:-1], words[2:]], 1))
        middles = torch.nonzero(found[1:-1] != lexicon.BOUNDARY)[:, 0]
        starts = torch.tensor(starts - 2 * np.arange(len(rows)))
        return functional.embedding_bag(middles, fits.float(), starts, mode="max").relu()

    def forward(self, rows):
        examples, chance = self.examples, self.chance
        vectors, messages = examples.vectors[rows], examples.messages[rows]
        blurred = chance.random(len(rows)) < POOLED
        vectors[blurred] = examples.pooled[rows[blurred]]
        messages[chance.random(len(rows)) < NO_MESSAGE] = 0
        given = np.hstack([vectors, messages]) * self.scale[PHRASES:]
        given[chance.random(len(rows)) < WORDS_ALONE] = 0
        with torch.autocast("cpu", torch.bfloat16):
            worded = self._dropout(self._worded(rows), PHRASE_DROPOUT)
            inputs = torch.cat([worded, self._dropout(torch.tensor(given), DROPOUT)], 1)
            hidden = self._dropout(self.hidden(inputs).relu(), DROPOUT)
            return self.outputs(torch.cat([hidden, worded], 1)).float(), torch.tensor(vectors)

    def as_arrays(self):
        weights = {"common": self.common.weight.detach().numpy()}
        for name in ("phrases", "hidden", "outputs"):
            layer = getattr(self, name)
            weights[name] = layer.weight.detach().numpy().T.copy()
            weights[f"{name}_bias"] = layer.bias.detach().numpy()
        weights["hidden"] *= self.scale[:, None]
        weights["phrases"].reshape(3, -1, PHRASES)[:, : self.known.shape[1]] *= WORD_SCALE
        return weights


def _loss(logits, targets, known, vectors):
    """A batch begins with the statements of some pairs, and then has their requests."""
    found, kinds = network.split(logits), slice(len(Kind))
    loss = -(found.kinds.log_softmax(1) * (targets * known)[:, kinds]).sum()
    labels = (each[:, kinds.stop :] for each in (logits, targets, known))
    loss += functional.binary_cross_entropy_with_logits(*labels, reduction="sum")
    told, asked = slice(PAIRS), slice(PAIRS, 2 * PAIRS)
    shared = (found.wanted[asked].sigmoid() @ found.topics[told].sigmoid().T).detach()
    scores = found.query[asked] @ found.key[told].T / MATCH_SIZE**0.5
    scores += COSINE_WEIGHT * vectors[asked] @ vectors[told].T
    scores += TOPIC_WEIGHT * (shared + LEAST_TOPIC).log()
    loss += MATCH_LOSS * functional.cross_entropy(scores, torch.arange(PAIRS), reduction="sum")
    return loss / len(logits)


def _drawn_from(examples):
    """Return the rows outside pairs, with those that should be drawn more often repeated."""
    right = network.split(examples.targets)
    others = np.setdiff1d(np.arange(len(examples.vectors)), examples.pairs)
    # Each purpose has few examples.
    purposeful = np.flatnonzero(right.purposes.any(axis=1) & ~right.topics.any(axis=1))
    # A short statement that is a whole message is what a new user tries first.
    whole = (examples.vectors[others] * examples.messages[others]).sum(axis=1) > 0.999
    short = np.array([len(examples.texts[row]) < PLAIN_CHARACTERS for row in others])
    plain = others[(right.kinds[others, Kind.STATEMENT] > 0) & whole & short]
    # These stand in every context, so a mistake in them is seen most.
    essential = np.flatnonzero(right.topics[:, [TOPIC[each] for each in ESSENTIAL]].any(axis=1))
    return np.concatenate([others, *[essential] * 2, *[purposeful] * 3, *[plain] * 4])


def fit_network(examples):
    torch.manual_seed(0)
    chance, others = np.random.default_rng(0), _drawn_from(examples)
    model, steps = Network(examples, chance), EPOCHS * len(examples.pairs) // PAIRS
    optimiser = torch.optim.AdamW(model.parameters(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.05 * steps), 1.05 * (1 - step / steps))
    )
    for _ in range(steps):
        pairs = examples.pairs[chance.integers(len(examples.pairs), size=PAIRS)]
        rows = np.concatenate([*pairs.T, chance.choice(others, BATCH)])
        logits, vectors = model(rows)
        optimiser.zero_grad()
        labels = torch.tensor(examples.targets[rows]), torch.tensor(examples.known[rows])
        _loss(logits, *labels, vectors).backward()
        optimiser.step()
        schedule.step()
    seen = network.split(examples.targets * examples.known).kinds
    prior = seen[others].sum(axis=0) / len(others) * BATCH
    prior += seen[examples.pairs.ravel()].sum(axis=0) / len(examples.pairs) * PAIRS
    return model.as_arrays() | {"kind_prior": prior / prior.sum()}


def fit_threads(data):
    """Count which kind of sentence follows which, within a message and between two."""
    first = np.zeros(threads.STATES, np.float32)
    moves = np.zeros((2, threads.STATES, threads.STATES), np.float32)
    for kind in Kind:  # Whatever can happen gets a small count.
        first[kind] = 0.5
        for before in range(threads.STATES):
            moves[:, before, threads.state_of(kind, before)] = 0.2
    for thread in data.all_threads():
        said = [(place, told.state) for message in thread for place, told in enumerate(message)]
        first[said[0][1]] += 1
        for (_, before), (place, state) in pairwise(said):
            moves[int(place == 0), before, state] += 1
    return {"first_state": first / first.sum(), "moves": moves / moves.sum(axis=2, keepdims=True)}
