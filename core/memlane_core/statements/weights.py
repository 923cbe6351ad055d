"""The fitted weights, and how they are made to serve an embedder that they were not fitted to."""

import zlib
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from memlane_core.base.arrays import Floats
from memlane_core.index.embedding import Embedder
from memlane_core.statements.network import Weights, unit

FOLDER = Path(__file__).with_name("fitted")
DEFAULT = "all-minilm-l6-v2"
_RIDGE = 0.03


def model_name(embedder_key: str) -> str:
    return embedder_key.rpartition("-")[0]


def table_key(embedder_key: str) -> str:
    """Name the tables of vectors, which hold what both the embedder and the network found."""
    used = [model_name(embedder_key)] if is_fitted(embedder_key) else [DEFAULT, "anchors"]
    # The network is fitted again whenever the lexicon changes, so the lexicon need not be read.
    stored = b"".join((FOLDER / f"{name}.npz").read_bytes() for name in used)
    return f"{embedder_key}-{zlib.crc32(stored):08x}"


def is_fitted(embedder_key: str) -> bool:
    return (FOLDER / f"{model_name(embedder_key)}.npz").is_file()


@cache
def load(name: str = DEFAULT) -> Weights:
    with np.load(FOLDER / f"{name}.npz") as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def _fit_projection(embedder: Embedder) -> Floats:
    """Find the linear map that brings some sentences nearest to the default embedder's vectors.

    It has a closed form, so workers on different hosts arrive at the same map by themselves.
    """
    with np.load(FOLDER / "anchors.npz") as anchors:
        texts = anchors["texts"].tobytes().decode().split("\n")
        targets = unit(anchors["vectors"].astype(np.float32))
    own = unit(np.array([text.vectors[0] for text in embedder.texts(texts)], np.float32))
    centred = own - (centre := own.mean(axis=0))
    spread = centred.T @ centred
    penalty = _RIDGE * np.trace(spread) / targets.shape[1] * np.eye(len(spread))
    slopes = np.linalg.solve(spread + penalty, centred.T @ targets)
    return np.vstack([slopes, targets.mean(axis=0) - centre @ slopes], dtype=np.float32)


def projection(embedder: Embedder, folder: Path) -> Floats:
    """Return that map, with its offset as the last row. It is fitted once and kept in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"projection-{table_key(embedder.key)}.npy"
    with FileLock(path.with_suffix(".lock")):
        try:
            return np.asarray(np.load(path))
        except (OSError, ValueError, EOFError):  # it is missing, or a crash cut it short
            np.save(path, fitted := _fit_projection(embedder))
            return fitted
