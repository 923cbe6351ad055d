"""An estimate of a text's size in a language model's tokens, made to err on the high side."""

import re

# One match is about one token: part of a word, a few digits, a sign, or a wide character.
_TOKEN = re.compile(r" ?[A-Za-z][a-z]{0,6}|\d{1,3}| ?[^\sA-Za-z\d]|\s{1,4}")


def count_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def cut_to_tokens(text: str, budget: int) -> str:
    """Return the text, or as much of its start as fits the budget with an ellipsis."""
    end = 0
    for number, token in enumerate(_TOKEN.finditer(text), 1):
        if number > budget:
            return text[:end] + "…" if end else ""
        end = token.start()
    return text
