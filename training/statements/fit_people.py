"""Fits the tagger that finds people's names, and scores it on sentences and names left out.

./run train statements.fit_people          # hold out a sixth of each, and print the scores
./run train statements.fit_people --ship   # fit to everything, and write the weights
"""

import argparse
import functools
import os
import random
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import scipy.sparse
import scipy.special

from memlane_core.statements import people, tagger
from memlane_core.statements.people import NO_NAME, RELATIONS, UNRELATED, Mark
from memlane_core.text.sentences import sentences

EXAMPLES = Path(__file__).with_name("examples")
UNKNOWN = -1
WIDTH, HIDDEN, STEPS, BATCH, RATE = 32, 160, 7000, 32, 3e-3
COMMON_WORDS = 250
# How often each view is hidden. The far ones would let the network learn whole lines by heart.
HIDDEN_VIEWS = np.array([0.3, 0.15, 0.05, 0.02, 0, 0.05, 0.1, 0.15, 0.3, 0.3])[:, None]
KIN = [relation.replace(" ", "_") for relation in RELATIONS]
THINGS = ("place", "brand", "day", "month", "tongue")
MINE = ("my", "our")
OPENINGS = "ok so|btw|ugh|Also,|Anyway,|lol|Thanks.|quick one:|well|and|but|oh and|So|hey".split(
    "|"
)
ENDINGS = "lol|haha|btw|tbh|again|though|:)|so yeah|any ideas?|thanks|right now|😅".split("|")


def lines(name):
    text = (EXAMPLES / name).read_text("utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def ordinary_sentences():
    """The sentences of the other examples, where names are not marked.

    Each comes with whether it may be a request not to hear of something.
    """
    for path in sorted(EXAMPLES.glob("*-[0-9]*")):
        if not path.name.startswith("people"):
            for line in lines(path.name):
                for field in line.split("\t")[1::2] if "\t" in line else [line]:
                    for sentence in sentences(re.sub(r"\{\{.*?\}\}|\\n", "\n", field)):
                        yield sentence, "answers.avoid" in line


def label_ordinary(texts, fillers):
    """Label the words that are mostly typed in lower case as no names, and skip the rest."""
    said = [tagger.TOKEN.findall(text) for text, _ in texts]
    lower, capital = Counter(), Counter()
    for tokens in said:
        lower.update(token for token in tokens if token.islower())
        capital.update(token.lower() for token in tokens[1:] if token[0].isupper())
    names = {name.lower() for name in fillers["name"] + fillers["petname"]}
    things = {word for slot in THINGS for each in fillers[slot] for word in each.lower().split()}

    def label(token):
        word = token.lower()
        if word in names:
            return NO_NAME if token == word and lower[word] > 3 + capital[word] else UNKNOWN
        plain = not word.isalpha() or lower[word] > capital[word] or word in things or word == "i"
        return NO_NAME if plain else UNKNOWN

    marks = [UNKNOWN if may_avoid else Mark.NONE for _, may_avoid in texts]
    labelled = [
        [(token, label(token), mark) for token in tokens]
        for tokens, mark in zip(said, marks, strict=True)
    ]
    return labelled, sorted(word for word in lower if word.isalpha() and not capital[word])


class Writer:
    """Turns a line of markup into tokens, each with its two labels, as somebody might type it."""

    def __init__(self, fillers, vocabulary):
        self.fillers, self.vocabulary, self.chance = fillers, vocabulary, random.Random(0)

    def name(self, label, cyrillic):
        pick, draw = self.chance.choice, self.chance.random()
        names = self.fillers["cyrillic" if cyrillic else "name"]
        if label == "pet" and draw < 0.6 and not cyrillic:
            return pick(self.fillers["petname" if draw < 0.45 else "thing"]).title()
        if draw < 0.1 and not cyrillic:
            first, second = self.chance.sample(self.fillers["surname"], 2)
            return f"{pick(names)} {pick([first, first[:3] + second[2:]])}"
        if draw > 0.65:  # most real names are in no list
            return pick(names)[: pick([2, 3, 4])] + pick(names)[-pick([2, 3]) :].lower()
        return pick(names)

    def filler(self, slot):
        if slot == "word":
            return self.chance.choice(self.vocabulary)
        if slot == "short" and self.chance.random() < 0.6:
            return self.chance.choice(self.vocabulary)[: self.chance.choice([2, 3, 4])].upper()
        if slot in ("thing", "subject") and self.chance.random() < 0.3:
            return self.chance.choice(
                [word for word in self.chance.sample(self.vocabulary, 30) if len(word) > 4]
                or self.fillers[slot]
            )
        if slot in ("place", "brand") and self.chance.random() < 0.2:
            first, second = self.chance.sample(self.fillers[slot], 2)
            return first[:4].strip() + second[-4:].strip().lower()
        return self.chance.choice(self.fillers[slot])

    def fill(self, line):
        line = re.sub(r"\{(.*?)\}", lambda found: self.chance.choice(found[1].split("|")), line)
        line = re.sub(r"(?<=[$@])kin\b", self.chance.choice(KIN), line)
        cyrillic, tokens, mark = bool(re.search("[\u0430-\u044f]", line)), [], Mark.NONE
        for part in re.split(r"([$@~]\w+|[<>])", line):
            label, own = NO_NAME, mark
            if part in ("<", ">"):
                mark = Mark.SUBJECT if part == "<" else Mark.NONE
                continue
            if part.startswith("@"):
                label = UNRELATED if part == "@person" else KIN.index(part[1:])
                part = self.name(part[1:], cyrillic)
            elif part.startswith("$"):
                part = self.filler(part[1:])
            elif part.startswith("~"):
                part, own = part[1:], Mark.PRONOUN
            tokens += [(token, label, own) for token in tagger.TOKEN.findall(part)]
        return tokens

    def openings(self, ordinary):
        """Find where ordinary sentences speak of "my sister" or "she", and so could name her."""
        phrases = {
            tuple(tagger.TOKEN.findall(phrase.lower())): kin
            for kin in KIN
            for phrase in self.fillers[kin]
        }
        for tokens in ordinary:
            words = [word.lower() for word, _, _ in tokens]
            for start, word in enumerate(words):
                ends = range(min(start + 5, len(words)), start + 1, -1) if word in MINE else ()
                end = next((end for end in ends if tuple(words[start + 1 : end]) in phrases), 0)
                if end and all(label == NO_NAME for _, label, _ in tokens[end : end + 2]):
                    yield tokens, start, end, phrases[tuple(words[start + 1 : end])]
                elif word in ("he", "she", "him"):
                    yield tokens, start, start + 1, None

    def named(self, tokens, start, end, kin):
        """Put a name there. Without these, the network learns that natural sentences have none."""
        forms = ["@person"]
        if kin:
            other = self.chance.choice([kin, self.chance.choice(KIN)])
            forms += [f"my ${other} @{other}"] * 2 + [f"my ${other}", f"@{other}, my ${other},"]
            forms += [self.chance.choice([f"my ${other}, @{other},", f"my ${other} (@{other})"])]
        filled = [(*token[:2], UNKNOWN) for token in self.fill(self.chance.choice(forms))]
        return [*tokens[:start], *filled, *tokens[end:]]

    def misspell(self, word):
        if len(word) < 4 or self.chance.random() > 0.04:
            return word
        at = self.chance.randrange(1, len(word) - 1)
        middle = self.chance.choice(
            [word[at + 1], word[at + 1] + word[at], word[at] + word[at : at + 2]]
        )
        return word[:at] + middle + word[at + 2 :]

    def typed(self, tokens, ordinary=()):
        def plain(text):
            return [(token, NO_NAME, Mark.NONE) for token in tagger.TOKEN.findall(text)]

        draw, pick = self.chance.random, self.chance.choice
        if draw() < 0.4 and tokens[-1][0] in ".?!":
            tokens = tokens[:-1]
        if draw() < 0.2:
            tokens = plain(pick(OPENINGS)) + tokens
        if draw() < 0.15 and tokens[-1][0] not in ".?!":
            tokens = tokens + plain(pick(ENDINGS))
        if ordinary and draw() < 0.3:
            halves = self.chance.sample([tokens, pick(ordinary)], 2)
            tokens = halves[0][: -1 if halves[0][-1][0] in ".?!" else None]
            second = halves[1]
            if second[0][1] == NO_NAME and second[0][0] != "I":
                second = [(second[0][0].lower(), *second[0][1:]), *second[1:]]
            tokens = (
                tokens + plain(pick([",", "and", "but", ", so", "because", "-", "", ""])) + second
            )
        style = draw()
        if style < 0.15:
            tokens = [token for token in tokens if token[0] != ","]
        words = [self.misspell(word.lower() if style < 0.4 else word) for word, _, _ in tokens]
        if words and style > 0.33 and draw() < 0.7:
            words[0] = words[0][0].upper() + words[0][1:]
        return [(word, *token[1:]) for word, token in zip(words, tokens, strict=True)]


def gradients(weights, batch, rows_of, chance):
    edge = [(tagger.EDGE, UNKNOWN, UNKNOWN)] * tagger.REACH
    flat = edge + [token for sentence in batch for token in sentence + edge]
    capitals = [tagger.uses_capitals([token[0] for token in sentence]) for sentence in batch]
    capitals = np.repeat(capitals, [len(sentence) for sentence in batch]).astype(int)
    rows = [rows_of(token[0][: tagger.LONGEST_WORD]) for token in flat]
    starts = np.cumsum([0, *map(len, rows)])
    kept = (chance.random(starts[-1]) > 0.1) / np.float32(0.9)
    labels = np.array([token[1:] for token in flat])
    # Hiding which word it is teaches the network to manage words that it has never seen.
    unseen = starts[:-1][chance.random(len(flat)) < np.where(labels[:, 0] == NO_NAME, 0.05, 0.15)]
    columns = np.concatenate(rows)
    columns[unseen], columns[unseen + 1] = tagger.features("?", known=False)[:2]
    used, columns = np.unique(columns, return_inverse=True)
    bag = scipy.sparse.csr_array((kept.astype(np.float32), columns, starts))
    vectors = bag @ weights["table"][used]
    centres = np.flatnonzero([token[0] != tagger.EDGE for token in flat])
    windows = centres[:, None] + np.arange(-tagger.REACH, tagger.REACH + 1)
    shown = chance.random((len(centres), len(tagger.VIEWS), 1)) > HIDDEN_VIEWS
    views = tagger.VIEWS * (shown / (1 - HIDDEN_VIEWS)).astype(np.float32)
    inputs = (views @ vectors[windows]).reshape(len(centres), -1)
    hidden = inputs @ weights["hidden"] + weights["hidden_bias"][capitals]
    passed = (hidden > 0) * (chance.random(hidden.shape, np.float32) > 0.2) / np.float32(0.8)
    hidden *= passed
    errors = hidden @ weights["outputs"] + weights["outputs_bias"]
    for part, wanted in zip(
        (people.NAME_COLUMNS, people.MARK_COLUMNS), labels[centres].T, strict=True
    ):
        errors[:, part] = scipy.special.softmax(errors[:, part], axis=1)
        errors[:, part][np.arange(len(wanted)), wanted] -= 1
        errors[wanted == UNKNOWN, part] = 0
    at_hidden = errors @ weights["outputs"].T * passed
    at_windows = views.swapaxes(1, 2) @ (at_hidden @ weights["hidden"].T).reshape(
        len(centres), -1, WIDTH
    )
    at_vectors = np.zeros_like(vectors)
    for offset in range(windows.shape[1]):
        at_vectors[windows[:, offset]] += at_windows[:, offset]
    return {
        "table": (used, bag.T @ at_vectors),
        "hidden": (..., inputs.T @ at_hidden),
        "hidden_bias": (..., np.eye(2, dtype=np.float32)[capitals].T @ at_hidden),
        "outputs": (..., hidden.T @ errors),
        "outputs_bias": (..., errors.sum(axis=0)),
    }


def fit(draw_batch, known):
    chance, inputs, outputs = (
        np.random.default_rng(0),
        WIDTH * len(tagger.VIEWS),
        NO_NAME + 1 + len(Mark),
    )
    shapes = {
        "table": ((tagger.BUCKETS, WIDTH), 0.01),
        "hidden": ((inputs, HIDDEN), inputs**-0.5),
        "hidden_bias": ((2, HIDDEN), 0),
        "outputs": ((HIDDEN, outputs), 0.05),
        "outputs_bias": ((outputs,), 0),
    }
    weights = {name: chance.normal(0, s, shape).astype("f") for name, (shape, s) in shapes.items()}
    means, squares = ({name: np.zeros_like(each) for name, each in weights.items()} for _ in "12")
    rows_of = functools.cache(
        lambda token: np.array(tagger.features(token, tagger.word_hash(token) in known))
    )
    for step in range(1, STEPS + 1):
        rate = RATE * min(step / (0.05 * STEPS), 1.05 * (1 - step / STEPS))
        for name, (rows, slope) in gradients(weights, draw_batch(), rows_of, chance).items():
            means[name][rows] = mean = 0.9 * means[name][rows] + 0.1 * slope
            squares[name][rows] = square = 0.99 * squares[name][rows] + 0.01 * slope**2
            weights[name][rows] -= rate * (mean / (square**0.5 + 1e-4) + 0.1 * weights[name][rows])
    return weights


def save(weights, known, common, path):
    scale = np.abs(weights["table"]).max() / np.float32(63)
    table = np.rint(weights["table"] / scale).astype(np.int8)
    hashes = np.array(sorted(map(tagger.word_hash, common)), np.uint32)
    np.savez_compressed(
        path,
        **weights | {"table": table},
        table_scale=scale,
        known=np.array(sorted(known), np.uint32),
        common=hashes,
    )


def score(examples):
    counts = Counter()
    for tokens in examples:
        logits = tagger.logits([token[0] for token in tokens])
        names = scipy.special.softmax(logits[:, people.NAME_COLUMNS], axis=1)
        marks = logits[:, people.MARK_COLUMNS].argmax(axis=1)
        for (_, label, mark), chances, marked in zip(tokens, names, marks, strict=True):
            named = chances[NO_NAME] < 0.5
            best = chances[:UNRELATED].argmax()
            related = named and chances[best] >= (1 - chances[NO_NAME]) / 2
            for what, found, true, right in (
                ("names", named, label != NO_NAME, True),
                ("relations", related, label < UNRELATED, best == label),
                ("avoided subjects", marked > 0, mark > 0, marked == mark),
            ):
                counts.update({(what, "found"): int(found), (what, "true"): int(true)})
                counts[what, "right"] += int(found and true and right)
    for what in ("names", "relations", "avoided subjects"):
        right, found, true = (counts[what, key] for key in ("right", "found", "true"))
        print(f"{what}: precision {right / found:.2f}, recall {right / true:.2f} of {true} words")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ship", action="store_true")
    ship = parser.parse_args().ship
    fillers = {
        line.partition(": ")[0]: line.partition(": ")[2].split(", ")
        for line in lines("people-fillers.txt")
    }
    marked = [line for path in sorted(EXAMPLES.glob("people-[0-9]*")) for line in lines(path.name)]
    left_out = {}
    if not ship:
        tested = marked[::6]
        del marked[::6]
        for slot in ("name", "surname", "petname", "place", "brand", "famous", "thing", "subject"):
            left_out[slot] = fillers[slot][::6]
            del fillers[slot][::6]
    ordinary, vocabulary = label_ordinary(list(ordinary_sentences()), fillers)
    writer = Writer(fillers, vocabulary)
    # A line with many choices stands for many sentences.
    shares = np.cumsum(
        [
            1 + ("$kin" in line) + 3 * ("$word" in line) + line.count("|") ** 0.5 / 2
            for line in marked
        ]
    ).tolist()

    openings = list(writer.openings(ordinary))

    def draw_batch():
        drawn = writer.chance.choices(marked, cum_weights=shares, k=BATCH)
        batch = [writer.typed(writer.fill(line), ordinary) for line in drawn]
        for opening in writer.chance.sample(openings, BATCH // 2):
            batch.append(writer.typed(writer.named(*opening)))
        return batch + list(map(writer.typed, writer.chance.sample(ordinary, BATCH)))

    counts = Counter(
        word.lower() for tokens in ordinary for word, label, _ in tokens if label == NO_NAME
    )
    subjects = {*fillers["subject"], *(word for kin in KIN for word in fillers[kin])}
    common = {word for word, _ in counts.most_common(COMMON_WORDS)} - subjects
    written = " ".join(
        [*marked, *vocabulary, *(word for each in fillers.values() for word in each)]
    )
    repeated = (word for word, count in counts.items() if count > 1)
    known = set(map(tagger.word_hash, [tagger.EDGE, *tagger.TOKEN.findall(written), *repeated]))
    with tempfile.TemporaryDirectory() as folder:
        if not ship:
            tagger.WEIGHTS = Path(folder) / "people.npz"
        save(fit(draw_batch, known), known, common, tagger.WEIGHTS)
        if not ship:
            tester = Writer(fillers | left_out, vocabulary)
            score([tester.typed(tester.fill(line)) for line in tested * 20])
        texts = list(ordinary_sentences())[:5000]
        began = time.process_time()
        for text, _ in texts:
            people.people_in(text)
        print(f"{(time.process_time() - began) / len(texts) * 1e3:.2f} ms a sentence")


if __name__ == "__main__":
    main()
