"""The texts from which the query table learns to imitate the model.

None is a question of the ranker's, which must be fitted to queries that are new to the table.
The model gives the right answer for any text, so the made-up questions need not make sense.
"""

import calendar
import random
import re
from itertools import accumulate

from memlane_core.text.sentences import sentence_spans
from training.ranker import corpus
from training.statements import corpus as statements

_MADE_UP = 50_000
_NAME = re.compile(
    r"\b(?:[Mm]y (?:son|daughter|wife|husband|friend|sister|brother|partner|boss)|called|named"
    r"|name is|I'm),? ([A-Z][a-z]+)"
)
_DEED = re.compile(r"\b(?:I|[Ww]e)(?:'ve|'m|'re)? ([^,.;!?]{12,70})\b")
_OPENINGS = """What did, When did, Why did, How did, Where did, What does, What has, How does, Has,
    How long has, Where has, Who did, What is, When is, Would, What {word} has, What {word} did,
    Which {word} does, What kind of {word} does, How many {word} has, What {word} is"""
_FORMS = (
    *(f"{opening.strip()} {{who}} {{deed}}" for opening in _OPENINGS.split(",")),
    "What is {whose} {word}",
    "What are {whose} {word} {other}",
    "What was {whose} {word} {phrase}",
    "Who is {whose} {word} {other}",
    "When was {whose} {word}",
    "How was {whose} {word} {phrase}",
    "What did {who} say about {phrase}",
    "Can you summarize how {who} {deed} and {phrase}",
    "How many {word} did {who} mention when {who} {deed}",
    "Have I ever {deed}",
    "What did you recommend for {phrase}",
    "How many days passed between when {who} {deed} and {phrase}",
    "Which {word} would you suggest for {phrase}",
)


def _written():
    turns = [t["text"] for history in corpus.load() for t in history["turns"] if not t["speaker"]]
    said = (text[start:end] for text in turns for start, end in [*sentence_spans(text)][:3])
    return sorted({text.strip() for text in (*statements.load().texts(), *said)} - {""})


def _made_up(sentences, vocabulary):
    """Yield questions about the sentences, with words from all over the vocabulary mixed in."""
    chance = random.Random(0)
    names = sorted({name for text in sentences for name in _NAME.findall(text)})
    deeds = [found[1].split() for text in sentences if (found := _DEED.search(text))]
    words = [word for word in vocabulary if word.isalpha() and word.isascii() and len(word) > 3]
    # Vocabularies list frequent words first.
    odds = list(accumulate((rank + 500) ** -0.7 for rank in range(len(words))))

    def varied(word, share):
        swapped = len(word) > 3 and chance.random() < share
        return chance.choices(words, cum_weights=odds)[0] if swapped else word

    for _ in range(_MADE_UP):
        name = chance.choice(names) if chance.random() < 0.65 else None
        deed = " ".join(varied(word, 0.2) for word in chance.choice(deeds)[: chance.randint(2, 10)])
        word, other = (varied(max(chance.choice(deeds), key=len), 0.4) for _ in range(2))
        question = chance.choice(_FORMS).format(
            who=name or "I",
            whose=f"{name}'s" if name else "my",
            deed=re.sub(r"\b(?:my|our)\b", chance.choice(("his", "her")), deed) if name else deed,
            word=word,
            other=other,
            phrase=" ".join(
                chance.choice(sentences).rstrip(".?!").split()[-chance.randint(2, 6) :]
            ),
        )
        dated = f" in {chance.choice(calendar.month_name[1:])} {chance.randint(2019, 2030)}"
        yield f"{question}{dated * (chance.random() < 0.15)}?"


def load(vocabulary):
    sentences = _written()
    return [*sentences, *_made_up(sentences, vocabulary)]
