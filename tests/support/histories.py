"""Synthetic conversations of any size, for tests and benchmarks."""

import itertools
import random
from datetime import UTC, datetime, timedelta

_COMMON = """the I to and a you it of that we in is for my was on with have but so this not about
just think going really time today back work good know need want new last week home next make plan
call friend trip dinner project meeting doctor garden music server budget train book school coffee
weekend morning family holiday report deploy kitchen running flight birthday camera lesson invoice
weather market recipe bicycle concert hospital library mountain password printer ticket""".split()
_SYLLABLES = "ka lo mi ra ten vor sul ne di pa gro fen tu shi bel mar".split()
VOCABULARY = _COMMON + [
    "".join(parts) for size in (2, 3) for parts in itertools.product(_SYLLABLES, repeat=size)
]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def sentence(chance, words=None):
    """Zipf-distributed words, some 20 by default. It means nothing: use it for speed only."""
    chosen = chance.choices(VOCABULARY, cum_weights=_ZIPF, k=words or chance.randint(8, 32))
    return " ".join(chosen).capitalize() + "."


def history(turns, seed=0, thread_turns=50, distinct=None):
    """Yields (thread, turns). `distinct` bounds how many texts there are to embed."""
    chance, start = random.Random(seed), datetime(2024, 1, 1, tzinfo=UTC)
    texts = [sentence(chance) for _ in range(distinct or 0)]
    for first in range(0, turns, thread_turns):
        yield (
            f"thread-{first // thread_turns}",
            [
                {
                    "id": str(number - first),
                    "role": ("user", "assistant")[number % 2],
                    "at": (start + timedelta(minutes=9 * first + number)).isoformat(),
                    "text": chance.choice(texts) if texts else sentence(chance),
                }
                for number in range(first, min(first + thread_turns, turns))
            ],
        )
