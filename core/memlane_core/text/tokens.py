"""An estimate of a text's size in a language model's tokens, made to err on the high side."""

import re

# One match is about one token: part of a word, a few digits, a sign, or a wide character.
_TOKEN = re.compile(r" ?[A-Za-z][a-z]{0,6}|\d{1,3}| ?[^\sA-Za-z\d]|\s{1,4}")
_LONGEST_TOKEN = 8


def count_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def cut_to_tokens(text: str, budget: int, *, keep_end: bool = False) -> str:
    """Return the text, or as much of its start (or end) as fits the budget with an ellipsis."""
    if keep_end:
        tokens = _TOKEN.findall(text[-_LONGEST_TOKEN * (budget + 1) :])
        if len(tokens) <= budget:
            return text
        return "…" + "".join(tokens[len(tokens) - budget + 1 :]) if budget > 1 else ""
    end = 0
    for number, token in enumerate(_TOKEN.finditer(text), 1):
        if number > budget:
            return text[:end] + "…" if end else ""
        end = token.start()
    return text
