"""Turns measures into points: a weighted sum, and one small hidden layer for how they interact."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Floats

WEIGHTS = Path(__file__).with_name("weights.json")


@dataclass(frozen=True)
class Scorer:
    direct: Floats
    hidden: Floats
    bias: Floats
    outward: Floats

    def points(self, measures: Floats) -> Floats:
        active = self.hidden @ measures
        active += self.bias[:, None]
        return np.asarray(self.direct @ measures + self.outward @ np.maximum(active, 0, out=active))

    def contributions(self, measures: Floats, usual: Floats) -> Floats:
        """Return what each measure adds to each turn's lead over a turn with the `usual` measures.

        A hidden unit's change is shared among its inputs in proportion, so the parts add up.
        """
        apart = measures - usual[:, None]
        start, change = (self.hidden @ usual + self.bias)[:, None], self.hidden @ apart
        passed = np.maximum(start + change, 0) - np.maximum(start, 0)
        slope = np.divide(passed, change, out=np.zeros_like(change), where=change != 0)
        return np.asarray(apart * (self.direct[:, None] + (self.hidden.T * self.outward) @ slope))


class TwoStageScorer(NamedTuple):
    """A light scorer picks the finalists from a pool, and a wider one orders them."""

    first: Scorer
    final: Scorer


def load(path: Path = WEIGHTS) -> TwoStageScorer:
    return TwoStageScorer(
        **{
            stage: Scorer(**{name: np.array(values, np.float32) for name, values in parts.items()})
            for stage, parts in json.loads(path.read_bytes()).items()
        }
    )
