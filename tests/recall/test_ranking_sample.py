"""Ranking has not regressed on a small model-labelled sample, which nothing is fitted to."""

from pathlib import Path
from statistics import fmean

import pytest

from memlane_recall.index.turns import TurnFilter
from memlane_recall.ranking import scorer
from memlane_recall.ranking.turns import rank_turns
from training.ranker import corpus
from training.ranker.spaces import Vectors, space_of

SAMPLES = Path(__file__).with_name("samples")


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    return Vectors(tmp_path_factory.mktemp("vectors"))


@pytest.mark.parametrize("by_table", [True, False])
@pytest.mark.parametrize(("name", "least"), [("neighbours", 0.8), ("assistant", 0.88)])
def test_the_first_five_hits_hold_most_of_the_evidence(embedded, name, least, by_table):
    history, rounds = corpus.read(SAMPLES / f"{name}.txt"), scorer.load()
    space = space_of(history, embedded)
    allowed = space.turns.allowed(TurnFilter())

    def share_found(question):
        posed = embedded.question(question["text"], space, allowed, rounds, by_table=by_table)
        found = rank_turns(space, posed, allowed, 5)
        ids = {space.turns.id[ranked.row] for ranked in found}
        return fmean(id in ids for id in question["evidence"])

    assert fmean(map(share_found, history["questions"])) >= least


def test_the_training_conversations_can_be_read_and_share_no_question_with_the_sample():
    def asked(histories):
        return {question["text"] for history in histories for question in history["questions"]}

    trained = asked(corpus.load())

    assert len(trained) > 900
    assert trained.isdisjoint(asked(map(corpus.read, SAMPLES.iterdir())))
