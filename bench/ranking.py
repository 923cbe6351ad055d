"""Scores the ranker on labelled conversations, in this process and with no server.

    ./run bench ranking locomo10.json beam.jsonl.gz --cache FOLDER

It ranks each question twice: as `recall` does, with the query table, and as `context` does, with
the model. The times are CPU times, without the embedder and the transport.
"""

import argparse
import os
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from bench import conversations
from memlane_recall.index.turns import TurnFilter
from memlane_recall.ranking import scorer
from memlane_recall.ranking.turns import rank_turns
from training.ranker.spaces import Vectors, space_of


def answers(histories, embedded, rounds):
    """Yield each question's kind, its recall@10 by table and by model, and the time to rank."""
    for history in histories:
        space = space_of(history, embedded)
        allowed = space.turns.allowed(TurnFilter())
        for question in history["questions"]:
            text, shares = question["text"], []
            for by_table in (True, False):
                posed = embedded.question(text, space, allowed, rounds, by_table=by_table)
                started = time.process_time()
                found = rank_turns(space, posed, allowed, 10)
                taken = time.process_time() - started
                ids = [space.turns.id[ranked.row] for ranked in found]
                shares.append(conversations.share_found(question, ids))
            yield question["kind"], *shares, taken * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path, help="a folder of your own, for vectors between runs")
    parser.add_argument(
        "--weights",
        type=Path,
        default=scorer.WEIGHTS,
        help="score these in place of the shipped ones",
    )
    options = parser.parse_args()
    embedded, rounds = Vectors(options.cache), scorer.load(options.weights)

    print("| Questions | Count | recall@10 by table | By model | Median ms to rank |")
    print("| --- " * 5 + "|")
    for path in options.files:
        by_kind = defaultdict(list)
        for kind, *figures in answers(conversations.read(path), embedded, rounds):
            by_kind["all"].append(figures)
            by_kind[kind].append(figures)
        for kind, found in sorted(by_kind.items()):
            by_table, by_model, times = zip(*found, strict=True)
            figures = f"{fmean(by_table):.3f} | {fmean(by_model):.3f} | {median(times):.2f}"
            print(f"| {conversations.label(path)}: {kind} | {len(found)} | {figures} |")
        embedded.keep()


if __name__ == "__main__":
    main()
