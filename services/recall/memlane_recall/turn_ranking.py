"""Ranks a space's turns for a question."""

import numpy as np

from memlane.arrays import Mask, best
from memlane_recall.question import KEYWORD_WEIGHT, MEANING_WEIGHT, Question, Ranked
from memlane_recall.turn_index import TurnIndex


def rank_turns(turns: TurnIndex, question: Question, allowed: Mask, limit: int) -> list[Ranked]:
    if not allowed.any():
        return []
    meaning = MEANING_WEIGHT * np.maximum(turns.slots.spread(question.likeness), 0)
    bm25, coverage = turns.keywords.match(question.terms)
    strongest = int(np.argmax(bm25 * allowed))
    keywords = KEYWORD_WEIGHT * bm25 * (coverage[strongest] / max(bm25[strongest], 1e-9))
    scores = meaning + keywords
    return [
        Ranked(
            row,
            float(meaning[row] + KEYWORD_WEIGHT * coverage[row]),
            {"meaning": float(meaning[row]), "keywords": float(keywords[row])},
        )
        for row in best(np.where(allowed & (scores > 0), scores, -np.inf), limit).tolist()
    ]
