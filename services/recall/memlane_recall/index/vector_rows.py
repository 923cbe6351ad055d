"""Ties documents to their vectors, which arrive later and in another order."""

import numpy as np

from memlane_core.base.arrays import Floats, GrowableArray, Ints, Mask
from memlane_core.index.vectors import VectorSet

MISSING = -1
UNWANTED = -2


class VectorIds:
    """Holds the id that each document has in the vector set of its space."""

    def __init__(self) -> None:
        self.digests = GrowableArray(np.int64)
        self.ids = GrowableArray(np.int64)
        self.missing: Ints = np.empty(0, np.int64)
        self._tried = (0, 0)

    @property
    def nbytes(self) -> int:
        return self.digests.nbytes + self.ids.nbytes + self.missing.nbytes

    def extend(self, digests: Ints, wanted: Mask) -> None:
        self.missing = np.concatenate([self.missing, len(self.ids) + np.flatnonzero(wanted)])
        self.digests.extend(digests)
        self.ids.extend(np.where(wanted, MISSING, UNWANTED))

    def resolve(self, vectors: VectorSet) -> None:
        if len(self.missing) and self._tried != (len(vectors), len(self.ids)):
            self._tried = (len(vectors), len(self.ids))
            found = vectors.vector_ids(self.digests.values[self.missing])
            self.ids.values[self.missing] = found
            self.missing = self.missing[found < 0]

    def spread(self, by_vector_id: Floats) -> Floats:
        """Turn a value per vector id into one per document, with 0 where there is no vector."""
        return np.append(by_vector_id, np.zeros(2, np.float32)).take(self.ids.values)
