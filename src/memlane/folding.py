"""Text without the differences that people leave out when they type a word to search for it."""

import re
import unicodedata

from memlane_schemas.unicode import normalize

# Marks that writers may omit. The vowel signs of Indian and South-East Asian scripts are not
# among them, because those tell one word from another.
_OPTIONAL = (
    "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"  # accents
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u08d3-\u08ff"  # Arabic vowels, tatweel
    "\u0730-\u074a\u093c"  # Syriac points, the Devanagari nukta
    "\u00ad\u200d\u2060\ufe00-\ufe0f"  # soft hyphen, joiners, variation selectors
)
# After a virama, a non-joiner only picks a letter's shape. In Persian it parts two words.
_SHAPING = "(?<=[\u094d\u09cd\u0a4d\u0acd\u0b4d\u0bcd\u0c4d\u0ccd\u0d4d])\u200c"
_LATIN_NAME = re.compile(
    "LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS |OPEN )?([A-Z]|AE|OE)(?: WITH .*)?"
)


def _plain_letters() -> dict[str, str]:
    """Letters such as ø and ł have no decomposition, but their Unicode names say what they are."""
    letters = map(chr, range(0xE0, 0x2B0))
    named = {letter: _LATIN_NAME.fullmatch(unicodedata.name(letter)) for letter in letters}
    latin = {letter: name[1].lower() for letter, name in named.items() if name}
    others = {"ð": "d", "þ": "th", "ŋ": "n", "ə": "e"}
    # Arabic and Persian keyboards type these letters differently.
    arabic = zip("\u0671\u0649\u06cc\u06a9\u0629", "\u0627\u064a\u064a\u0643\u0647", strict=True)
    return latin | others | dict(arabic)


_PLAIN = _plain_letters()
_FOLDED = re.compile(f"[{_OPTIONAL}]+|[{''.join(_PLAIN)}]|{_SHAPING}")


def fold(text: str) -> str:
    """Return the text in lower case, and without accents, optional vowel marks or strokes."""
    if text.isascii():
        return text.lower()
    # Case is folded after decomposing, because letters such as mathematical bold hide theirs.
    decomposed = normalize("NFKD", text).casefold()
    return normalize("NFC", _FOLDED.sub(lambda found: _PLAIN.get(found[0], ""), decomposed))
