"""Embeds a query by looking its tokens up in a table, which is many times quicker than the model.

`./run train ranker.query_table` fits the table to the configured model.
"""

from itertools import pairwise
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from memlane_core.index.embedding import Embedder
from memlane_core.index.embedding.cache import cached
from memlane_core.index.embedding.local import LocalEmbedder
from memlane_core.index.embedding.session import open_small_session
from memlane_core.index.vectors import QueryVectors

FOLDER = Path(__file__).with_name("query_tables")
MOST_TOKENS = 40


def _has_split_word(text: str, encoding: Encoding) -> bool:
    """Only the model can tell what "phobias" means from the pieces "ph", "ob" and "ias".

    Names and numbers are split too, but they are matched by their spelling.
    """
    for before, word in pairwise(encoding.word_ids):
        if word is not None and word == before:
            start, end = encoding.word_to_chars(word) or (0, 0)
            if text[start:end].isalpha() and not (start and text[start].isupper()):
                return True
    return False


def _mapped_rows(path: Path) -> NDArray[np.int8]:
    """Map the rows from an unpacked copy, so that those of unused tokens take no memory."""
    with ZipFile(path) as packed:
        name = f"{path.stem}-{packed.getinfo('rows.npy').CRC:08x}"
        try:
            folder = cached(name, lambda into: packed.extractall(into, ["rows.npy"]))
        except OSError:  # The cache is full or read-only.
            return np.asarray(np.load(packed.open("rows.npy")))
    return np.asarray(np.load(folder / "rows.npy", mmap_mode="r"))


class QueryTable:
    """Each token has a row. A small network mixes a query's rows, as the model mixes its tokens."""

    def __init__(self, embedder: LocalEmbedder, path: Path) -> None:
        self._embedder = embedder
        self._rows = _mapped_rows(path)
        with np.load(path) as stored:
            self._scales = stored["scales"].astype(np.float32)[:, None]
            self._mixer = open_small_session(stored["mixer"].tobytes())

    def query(self, text: str) -> QueryVectors | None:
        """Return None for a query that needs the model."""
        encoding = self._embedder.query_tokens(text)
        if not 0 < len(encoding) <= MOST_TOKENS or _has_split_word(text, encoding):
            return None
        ids = np.array([encoding.ids], np.int64)
        rows = self._rows.take(ids, axis=0) * self._scales.take(ids, axis=0)
        pooled, tokens = self._mixer.run(None, {"rows": rows})
        starts = np.array([start for start, _ in encoding.offsets], np.int64)
        return QueryVectors(pooled[0, 0], tokens[0], starts)


def path_for(embedder: LocalEmbedder) -> Path:
    return FOLDER / f"{embedder.query_key}.npz"


def load(embedder: Embedder) -> QueryTable | None:
    """Return None unless a table has been fitted to exactly this model and its settings."""
    if isinstance(embedder, LocalEmbedder) and path_for(embedder).is_file():
        return QueryTable(embedder, path_for(embedder))
    return None
