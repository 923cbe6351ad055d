"""Fits the table that embeds recall's queries to the configured model. It needs PyTorch.

    .venv/bin/uv pip install --python .venv/bin/python torch
    ./run train ranker.query_table

A token's row starts as the model's vector of that token alone. The rows and two small layers of
attention are then trained together to give the model's vectors for whole queries.
"""

import io
import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from memlane_core.config.settings import Settings
from memlane_core.index import embedding
from memlane_core.index.embedding import query_table
from memlane_core.index.embedding.local import LocalEmbedder
from memlane_core.text.terms import terms
from training.ranker import practice_queries

EPOCHS = 3
_BATCH_TOKENS = 768
_MODEL_BATCH_TOKENS = 256
_INNER, _LAYERS, _HEADS, _KEY = 112, 2, 4, 16
_RATE, _ROW_RATE, _WARM_UP = 3e-3, 0.1, 0.02
_POOLED_WEIGHT = 6
# Recall never matches words such as "the", so their vectors matter little.
_STOP_WORD_WEIGHT = 0.1
# Rounding to this share of a row's standard deviation keeps a cosine of 0.99, in under 4 bits.
_ROUNDING = 0.4


class Batch(NamedTuple):
    """Queries of equal length, and the model's vectors for them."""

    ids: torch.Tensor
    pooled: torch.Tensor
    tokens: torch.Tensor


def read_by_model(embedder, queries):
    """Return one batch for each length of query."""
    by_length = defaultdict(list)
    for ids in filter(None, queries):
        by_length[len(ids)].append(ids)

    def read(alike):
        size = _MODEL_BATCH_TOKENS // (len(alike[0]) + 2)
        parts = (embedder.query_batch(alike[n : n + size]) for n in range(0, len(alike), size))
        halved = ([torch.tensor(vectors).half() for vectors in part] for part in parts)
        return Batch(torch.tensor(alike), *map(torch.cat, zip(*halved, strict=True)))

    return [*map(read, by_length.values())]


def _quiet(inputs, outputs):
    """Return a layer that starts by adding little."""
    layer = nn.Linear(inputs, outputs)
    layer.weight.data *= 0.1
    return layer


def _normalised(states):
    return functional.layer_norm(states, (_INNER,))


class Rows(nn.Module):
    """A map that all tokens share serves the rare ones, and each token has a correction too."""

    def __init__(self, alone, scale):
        super().__init__()
        self.own, self.pooled = (
            (vectors - vectors.mean(0)) / scale
            for vectors in (alone.tokens[:, 0].float(), alone.pooled.float())
        )
        size, width = self.own.shape
        self.shift, self.gain = _quiet(width, width), _quiet(width, 1)
        self.corrections = nn.Embedding(size, width, sparse=True, _weight=torch.zeros(size, width))

    def forward(self, ids):
        pooled = self.pooled[ids]
        shared = (self.own[ids] + self.shift(pooled)) * (0.3 * self.gain(pooled)).exp()
        return shared / 2 + self.corrections(ids)


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.attend = nn.Linear(_INNER, 3 * _INNER)
        self.widen, self.narrow = nn.Linear(_INNER, 2 * _INNER), _quiet(2 * _INNER, _INNER)

    def forward(self, states):
        parts = self.attend(_normalised(states)).reshape(
            len(states), -1, 3 * _HEADS, _INNER // _HEADS
        )
        asked, keys, values = parts.transpose(1, 2).split(_HEADS, dim=1)
        attended = (asked @ keys.transpose(2, 3) * 0.2).softmax(-1) @ values
        states = states + attended.transpose(1, 2).reshape(len(states), -1, _INNER)
        return states + self.narrow(self.widen(_normalised(states)).relu())


class Mixer(nn.Module):
    """Turns a query's rows into its vector and its tokens' vectors.

    The layers are too narrow to carry a word's meaning, so they mostly decide how to mix the rows.
    """

    def __init__(self, width):
        super().__init__()
        self.down, self.up = nn.Linear(width, _INNER), _quiet(_INNER, width)
        self.places = nn.Parameter(0.1 * torch.randn(query_table.MOST_TOKENS, _INNER))
        self.layers = nn.Sequential(*(Layer() for _ in range(_LAYERS)))
        self.choose, self.from_gist = _quiet(_INNER, 2 * _KEY + 4), _quiet(width, width)

    def forward(self, rows):
        states = _normalised(self.layers(3 * self.down(rows) + self.places[: rows.shape[1]]))
        chosen = self.choose(states).split([_KEY, _KEY, 1, 1, 1, 1], dim=-1)
        asked, keys, own, borrowed, in_gist, in_pooled = chosen
        others = (asked @ keys.transpose(1, 2)).softmax(-1) @ rows
        gist = (2 * in_gist).softmax(1).transpose(1, 2) @ rows
        tokens = 0.7 * own.exp() * rows + 0.4 * borrowed.exp() * others
        tokens = tokens + 0.3 * self.up(states) + self.from_gist(gist)
        return in_pooled.softmax(1).transpose(1, 2) @ tokens, tokens


class Student:
    def __init__(self, embedder):
        torch.manual_seed(0)
        vocabulary = embedder.vocabulary
        [alone] = read_by_model(embedder, [[token] for token in range(len(vocabulary))])
        self.scale = alone.tokens.float().std()
        self.rows, self.mixer = Rows(alone, self.scale), Mixer(alone.pooled.shape[1])
        self.worth = torch.tensor([1 if terms(word) else _STOP_WORD_WEIGHT for word in vocabulary])
        shared = nn.ModuleList([self.mixer, self.rows.shift, self.rows.gain]).parameters()
        self.of_shared = torch.optim.Adam(shared, betas=(0.9, 0.98), fused=True)
        self.of_rows = torch.optim.Adagrad(
            self.rows.corrections.parameters(), initial_accumulator_value=1e-3
        )

    def _step(self, batch, pace):
        with torch.autocast("cpu", torch.bfloat16):
            distinct, places = batch.ids.unique(return_inverse=True)
            pooled, tokens = self.mixer(functional.embedding(places, self.rows(distinct)))
        errors = (tokens.float() - batch.tokens.float() / self.scale).square().mean(-1)
        cosines = functional.cosine_similarity(pooled[:, 0].float(), batch.pooled.float())
        ((errors * self.worth[batch.ids]).sum() - _POOLED_WEIGHT * cosines.sum()).backward()
        nn.utils.clip_grad_norm_(self.of_shared.param_groups[0]["params"], 300)
        for optimiser, rate in (
            (self.of_shared, _RATE * pace),
            (self.of_rows, _ROW_RATE * pace**0.5),
        ):
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()

    def learn(self, lessons, epoch):
        chance = np.random.default_rng(epoch)
        batches = [
            (alike, chosen)
            for alike in lessons
            for chosen in np.array_split(
                chance.permutation(len(alike.ids)), max(alike.ids.numel() // _BATCH_TOKENS, 1)
            )
        ]
        for step, number in enumerate(chance.permutation(len(batches))):
            alike, chosen = batches[number]
            done = (epoch + (step + 0.5) / len(batches)) / EPOCHS
            self._step(Batch(*(part[chosen] for part in alike)), min(done / _WARM_UP, 1 - done))

    @torch.no_grad()
    def save(self, path):
        rows, graph = self.rows(torch.arange(len(self.worth))), io.BytesIO()
        torch.onnx.export(
            self.mixer,
            (rows[None, :5],),
            graph,
            input_names=["rows"],
            dynamic_axes={"rows": {1: "tokens"}},
            opset_version=17,
            dynamo=False,
        )
        scales = (_ROUNDING * rows.std(1)).half()
        rounded = (rows / scales[:, None]).round().to(torch.int8)
        path.parent.mkdir(exist_ok=True)
        mixer = np.frombuffer(graph.getvalue(), np.uint8)
        np.savez_compressed(path, rows=rounded.numpy(), scales=scales.numpy(), mixer=mixer)


def lessons_of(embedder):
    texts = practice_queries.load(embedder.vocabulary)
    queries = [embedder.query_tokens(text).ids[: query_table.MOST_TOKENS] for text in texts]
    return read_by_model(embedder, queries)


def main():
    embedder = embedding.load(Settings())
    if not isinstance(embedder, LocalEmbedder) or not len(embedder.query("a").tokens):
        sys.exit("A table needs a local model whose vector is the mean of its tokens' vectors.")
    lessons, student = lessons_of(embedder), Student(embedder)
    for epoch in range(EPOCHS):
        student.learn(lessons, epoch)
    student.save(path := query_table.path_for(embedder))
    print(f"Wrote {path}. Now run `./run train ranker.fit --ship`.")


if __name__ == "__main__":
    main()
