"""Telling an ordinary word that is a password from one that is said about a password."""

from memlane.redaction.values import pattern

# Adjectives, adverbs and participles are remarks. Most of them show it by their endings.
_ENDINGS = r""".*(?:ed|ing|ble|ive|ent|ant|ous|ful|less|[^f]ly|al|ory|ary|ate|ete|ure|ic|ish|est|ion
    |where|thing|body|one|case|wise|ever|side|ward|self|proof|fold|empty|text|word|words)(?<!fish)(?<!cone)"""
_OTHERS = frozenset(
    """absent afterwards already always annoy anymore anyway awesome backwards before behind
    below better bitwarden broken characters chosen clear common complex correct cringe crazy
    default digits dreadful easier eleven either enough equal except expert false fifteen
    forbidden forgot forgotten fourteen frozen garbage gibberish given handwritten harder hidden
    history indeed intact keepass keychain known lastpass later lengthy letters longer lousy
    mediocre mine missing neither newer nonsense normal numbers offline okay older online opaque
    optional overdue overkill overwritten perfect plain pretty random ready reset right rubbish
    safer secret shorter shown silly similar simple simpler sixteen solid stale standard static
    still stolen strange strict stronger stuck stupid sturdy taken there thirteen today together
    tomorrow tough tricky twelve twenty ugly unclear unique unknown unsafe unset useless valid
    varchar vault weaker weird worse written yesterday yours""".split()
)
_SMALL_WORDS = frozenset(
    """a an and any are as at be but by can do for from has have i if in is it me must my no not of
    on one or our see should so than that the this to too use very was we what when will with you
    your""".split()
)


def is_remark(word: str) -> bool:
    word = word.lower()
    return word in _OTHERS or bool(pattern("(?x)" + _ENDINGS).fullmatch(word))


def is_plain_password(value: str) -> bool:
    """Whether it is one word that nobody would say about a password, such as "marmalade"."""
    return bool(pattern("[A-Za-z][a-z]{5,24}").fullmatch(value)) and not is_remark(value)


def is_plain_phrase(value: str, shortest: int) -> bool:
    """Whether it is so many words or more that do not make a sentence."""
    if not pattern("[a-z]+(?: [a-z]+)*").fullmatch(value):
        return False
    words = value.split()
    are_nouns = _SMALL_WORDS.isdisjoint(words) and 2 * sum(map(is_remark, words)) < len(words)
    return len(words) >= shortest and are_nouns
