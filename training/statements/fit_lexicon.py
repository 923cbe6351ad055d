"""Makes the table of word vectors: ./run train statements.fit_lexicon

English words get the default embedder's vector. Other words get the multilingual embedder's, mapped
into the same space, so that "voiture" lies beside "car". Fit the networks again afterwards.
"""

import re
from collections import Counter, defaultdict

import numpy as np
from tokenizers import Tokenizer

from memlane_core.config.settings import Settings
from memlane_core.index import embedding
from memlane_core.index.embedding.files import model_files
from memlane_core.statements import lexicon
from memlane_core.statements.network import unit
from training.statements import corpus

SIZE = 96
FOREIGN_WORDS = 30_000
SHARED_WORDS = 8_000
# Coarser numbers lose nothing that the network uses, and halve the file.
STEP = 4
_LATIN_OR_CYRILLIC = re.compile(r"\u2581([a-z\u00df-\u00ff\u0430-\u044f]{3,})", re.IGNORECASE)


def vocabulary(name):
    """An embedder's tokens, which are numbered roughly from common to rare."""
    numbers = Tokenizer.from_file(str(model_files(name)[1])).get_vocab()
    return sorted(numbers, key=numbers.get)


def embed(name, words):
    embedder = embedding.load(Settings(embedder=name))
    tokens, of_length = [embedder.query_tokens(word).ids for word in words], defaultdict(list)
    for number, own in enumerate(tokens):
        of_length[len(own)].append(number)
    found = {}
    for numbers in of_length.values():
        for batch in np.array_split(numbers, len(numbers) // 128 + 1):
            found.update(
                zip(batch, embedder.query_batch([tokens[n] for n in batch])[0], strict=True)
            )
    return unit(np.array([found[number] for number in range(len(words))]))


def main():
    default, data = Settings.model_fields["embedder"].default, corpus.load()
    uses = Counter(word.lower() for text in data.texts() for word in lexicon.words(text))
    english = [word for word in vocabulary(default) if word.isascii() and word.isalpha()]
    matches = filter(None, map(_LATIN_OR_CYRILLIC.fullmatch, vocabulary("multilingual")))
    common = dict.fromkeys(match[1].lower() for match in matches)
    known = set(english)
    foreign = [word for word in common if word not in known][:FOREIGN_WORDS]
    words = list(dict.fromkeys([*(word for word, _ in uses.most_common()), *english, *foreign]))

    # A word that neither embedder has whole is most often a rare English one, or a name.
    known = set(foreign)
    is_foreign = np.array([word in known or not word.isascii() for word in words])
    vectors = np.zeros((len(words), 384), np.float32)
    vectors[~is_foreign] = embed(default, np.array(words)[~is_foreign].tolist())
    shared = np.flatnonzero(~is_foreign)[:SHARED_WORDS]
    theirs = embed(
        "multilingual", np.array(words)[np.append(shared, np.flatnonzero(is_foreign))].tolist()
    )
    centre = vectors[shared].mean(axis=0)
    theirs -= theirs[: len(shared)].mean(axis=0)
    pairs = theirs[: len(shared)]
    slopes = np.linalg.solve(pairs.T @ pairs + np.eye(384), pairs.T @ (vectors[shared] - centre))
    vectors -= centre
    vectors[is_foreign] = theirs[len(shared) :] @ slopes

    axes = np.linalg.svd(vectors[shared], full_matrices=False)[2][:SIZE]
    small = unit(vectors @ axes.T) * SIZE**0.5 * lexicon.SCALE
    small = (np.rint(small / STEP) * STEP).clip(-127, 127).astype(np.int8)
    hashes, rows = np.unique(lexicon.hashes(words), return_index=True)
    np.savez_compressed(
        lexicon.PATH,
        hashes=hashes,
        rows=(rows + lexicon.UNKNOWN + 1).astype(np.int32),
        vectors=np.concatenate([np.zeros((lexicon.UNKNOWN + 1, SIZE), np.int8), small]),
    )
    print(f"{len(words):,} words, of which {is_foreign.sum():,} are not English.")


if __name__ == "__main__":
    main()
