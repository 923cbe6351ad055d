"""Fits the table that embeds recall's queries to the configured model.

    ./run train ranker.query_table

A token's row starts as the model's vector of that token alone. One weight a token and one linear
map are then fitted, so that a sentence's rows add up to the model's vector of the sentence. Last,
each token that the sentences use gets a correction of its own.
"""

import os
import sys
from collections import defaultdict

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from scipy import sparse

from memlane_core.config.settings import Settings
from memlane_core.index import embedding
from memlane_core.index.embedding import query_table
from memlane_core.index.embedding.local import LocalEmbedder
from memlane_core.statements.network import unit
from training.adam import adam
from training.statements import corpus as statements

_LONGEST = 48
_BATCH_TOKENS = 256
_HELD_OUT = 1000
_STEPS, _BATCH, _RATE = 700, 256, 2e-3
_OWN_WEIGHT_SCALE = 8
_RIDGE = 4
_SOLVER_STEPS = 10
# Rounding to this share of a row's standard deviation keeps a cosine of 0.99, in 3 bits a number.
_ROUNDING = 0.5


def _sentences():
    """None are the ranker's, so that it is fitted to queries that are new to the table."""
    data = statements.load()
    told = [told for thread in data.threads for message in thread for told in message]
    labelled = [*data.requests, *(each for pair in data.pairs for each in pair), *told]
    return sorted({each.text.strip() for each in labelled})


def _embed(embedder, queries):
    """Return each query's unit vector, and its tokens' vectors."""
    by_length, found = defaultdict(list), [None] * len(queries)
    for number, tokens in enumerate(queries):
        by_length[len(tokens)].append(number)
    for length, numbers in by_length.items():
        for batch in np.array_split(numbers, 1 + len(numbers) * (length + 2) // _BATCH_TOKENS):
            vectors = embedder.query_batch([queries[number] for number in batch])
            for number, pooled, tokens in zip(batch, *vectors, strict=True):
                found[number] = pooled, tokens.astype(np.float16)
    return unit(np.array([pooled for pooled, _ in found])), [tokens for _, tokens in found]


def _weighted(alone, counts, targets):
    """Return rows that are a weight times a linear map of each token's vector alone."""
    chance, (size, width) = np.random.default_rng(0), alone.shape
    centre = alone.mean(axis=0)
    inputs = np.column_stack([unit(alone - centre), np.full(size, 0.3, np.float32)])
    # Vocabularies list frequent tokens first.
    rank = np.log(np.arange(1, size + 1, dtype=np.float32) * 3 / size)
    traits = 2 * np.column_stack([8 * inputs, 8 * (alone - centre) @ unit(centre), rank])
    weights = {
        "map": np.eye(width + 1, width, dtype=np.float32),
        "traits": np.zeros(traits.shape[1], np.float32),
        "own": np.zeros(size, np.float32),
    }

    def weight(ids):
        return np.exp(traits[ids] @ weights["traits"] + _OWN_WEIGHT_SCALE * weights["own"][ids])

    def gradients():
        batch = chance.integers(len(targets), size=_BATCH)
        ids = np.unique(counts[batch].indices)
        used, rows = counts[batch][:, ids], inputs[ids] * weight(ids)[:, None]
        sums = used @ rows
        found = sums @ weights["map"]
        along = unit(found) * (unit(found) * targets[batch]).sum(axis=1, keepdims=True)
        slope = (along - targets[batch]) / np.linalg.norm(found, axis=1, keepdims=True)
        at_weights = (used.T @ (slope @ weights["map"].T) * rows).sum(axis=1)
        own = 0.02 * weights["own"]
        own[ids] += at_weights
        return {"map": sums.T @ slope, "traits": at_weights @ traits[ids], "own": own}

    adam(weights, _STEPS, _RATE, gradients)
    rows = inputs * weight(np.arange(size))[:, None] @ weights["map"]
    return rows / np.median(np.linalg.norm(counts @ rows, axis=1))


def _corrected(rows, counts, targets):
    """Solve a ridge regression for the corrections, by conjugate gradients."""
    ids = np.unique(counts.indices)
    sums = counts @ rows
    scaled = (sparse.diags_array(1 / np.linalg.norm(sums, axis=1)) @ counts)[:, ids].tocsr()
    across, damping = scaled.T.tocsr(), ((scaled * scaled).sum(axis=0) + _RIDGE)[:, None]
    missing = targets / (unit(sums) * targets).sum(axis=1).mean() - unit(sums)
    residual, rows = across @ missing, rows.copy()
    direction = residual / damping
    progress = np.vdot(residual, direction)
    for _ in range(_SOLVER_STEPS):
        effect = across @ (scaled @ direction) + _RIDGE * direction
        step = progress / np.vdot(direction, effect)
        rows[ids] += step * direction
        residual -= step * effect
        before, progress = progress, np.vdot(residual, residual / damping)
        direction = residual / damping + progress / before * direction
    return rows


def _token_maps(rows, queries, tokens):
    """Regress the model's token vectors on a token's row and its query's vector.

    Tokens count by the length of their rows, because recall never matches words such as "the".
    """
    width = rows.shape[1]
    spread, shared = np.eye(2 * width) / 10, np.zeros((2 * width, width))
    for batch in np.array_split(np.arange(len(queries)), 50):
        own = [rows[queries[number]] for number in batch]
        pooled = unit(np.array([each.sum(axis=0) for each in own]))
        inputs = np.hstack([np.concatenate(own), pooled.repeat([*map(len, own)], axis=0)])
        weighted = inputs.T * np.linalg.norm(inputs[:, :width], axis=1)
        spread += weighted @ inputs
        shared += weighted @ np.concatenate([tokens[number] for number in batch])
    return np.split(np.linalg.solve(spread, shared).astype(np.float16), 2)


def main():
    settings = Settings()
    embedder = embedding.load(settings)
    if not isinstance(embedder, LocalEmbedder) or not len(embedder.query("a").tokens):
        sys.exit("A table needs a local model whose vector is the mean of its tokens' vectors.")
    queries = [embedder.query_tokens(text).ids[:_LONGEST] for text in _sentences()]
    queries = [queries[n] for n in np.random.default_rng(0).permutation(len(queries)) if queries[n]]
    alone, _ = _embed(embedder, [[token] for token in range(embedder.vocabulary_size)])
    targets, tokens = _embed(embedder, queries)
    ids, ends = np.concatenate(queries), np.cumsum([0, *map(len, queries)])
    counts = sparse.csr_array((np.ones(len(ids), "f"), ids, ends), (len(queries), len(alone)))

    fitted = counts[_HELD_OUT:], targets[_HELD_OUT:]
    rows = _corrected(_weighted(alone, *fitted), *fitted)
    scales = (_ROUNDING * rows.std(axis=1)).astype(np.float16)
    rounded = np.rint(rows / scales[:, None]).astype(np.int8)
    rows = rounded * scales[:, None].astype(np.float32)
    from_row, from_query = _token_maps(rows, queries, tokens)

    path = query_table.path_for(embedder)
    path.parent.mkdir(exist_ok=True)
    np.savez_compressed(path, rows=rounded, scales=scales, from_row=from_row, from_query=from_query)
    cosines = (unit(counts[:_HELD_OUT] @ rows) * targets[:_HELD_OUT]).sum(axis=1)
    print(f"Wrote {path}.\nCosine with the model on sentences left out: {cosines.mean():.3f}")


if __name__ == "__main__":
    main()
