"""Flags and terms that describe a turn by its words alone, independent of any query."""

import re
from enum import IntFlag, auto

from memlane_core.text.dates import MONTHS, WEEKDAYS
from memlane_core.text.terms import RUN, fold, term, terms

# A long turn shows what kind it is at its start.
OPENING_CHARACTERS = 600


class TextFlag(IntFlag):
    PERSONAL = auto()
    MOSTLY_PERSONAL = auto()
    ADDRESSING = auto()
    MOSTLY_ADDRESSING = auto()
    ASKS = auto()
    ENDS_ASKING = auto()
    TIMED = auto()
    HABIT = auto()
    LIKING = auto()
    EVENT = auto()
    REACTION = auto()
    NAMES = auto()
    NUMBER = auto()
    STANDING_ORDER = auto()
    FILLER = auto()
    """The text has only words that answer nothing, such as "hmm ok"."""


FILLERS = frozenset(
    """ok okay k kk alright thanks thank thx ty cheers hi hey hello bye goodbye lol lmao haha hahaha
    hehe hm hmm hmmm um umm uh oh ohh ooh ah ahh aw aww wow woah whoa omg ikr""".split()
)
_WORD = re.compile(r"[a-z]+")
_ME = frozenset("i im ive me my we our".split())
_YOU = frozenset("you your u ur".split())
_WORDS = {
    TextFlag.TIMED: f"""yesterday today tonight tomorrow tmrw ago recently last next since weekend
        week weeks month months year years {" ".join({*WEEKDAYS, *MONTHS} - {"may"})}""",
    TextFlag.HABIT: "always never usually whenever prefer",
    TextFlag.LIKING: "favorite favourite fav fave prefer love hate enjoy fan",
    TextFlag.NUMBER: "two three four five six seven eight nine ten twice",
}
_TELLING = {flag: frozenset(words.split()) for flag, words in _WORDS.items()}
_REACTIONS = frozenset("thanks thank thx wow ok okay yeah yes yep sure that haha lol oh".split())
_EVENT = re.compile(r"\b(?:i|we) (?:\w+ )?(?:\w+ed|went|got|had|took|made|bought|won|met|saw)\b")
_STANDING_ORDER = re.compile(
    r"(?:^|[.!] )(?:please )?(?:always|never(?! mind)) |\bfrom now on\b|\bin (?:the )?future,"
    r"|\b(?:when|whenever|every time) (?:i ask|you (?:answer|reply|write))"
)
# A standing order has one of these words, which are quicker to look for than its pattern.
_ORDER_WORDS = frozenset("always never now future when whenever every".split())
_NAME = re.compile(r"""[a-z] ["“]?[A-Z][A-Za-z]""")
_DIGIT = re.compile(r"\d")
_ENDS_ASKING = re.compile(r"\?[^\w\[]*(?:\[[^\]]*\])?$")
_QUESTION_START = re.compile(
    r"(?:(?:btw|so|and|but|hey|ok|oh|wait|also),? )?(?:(?:what|where|who|why|how)s?(?! a\b)|which"
    r"|(?:when|do|did|are|r|have|can|will) (?:you|u)|when (?:is|do|did|are)|[wh]bu)\b"
)

_GREETED = re.compile(
    r"\b(?:hey+|hi+|hello|hiya|yo|dear|morning|night|bye|thanks|thx|thank you|congrats),? (\w+)"
)
_CALLED_LAST = re.compile(r", ([A-Z]\w+)[!?.]")
_INTRODUCED = re.compile(
    r"(?:\bmy name(?: is|.s)|\bcall me|\b(?:hey|hi|hello)\b[\w ]{0,12}\W+i(?:.?m| am)) (\w+)"
)


def text_flags(text: str) -> int:
    opening = fold(text[:OPENING_CHARACTERS])
    words = _WORD.findall(opening)
    distinct = set(words)
    found = sum(flag for flag, telling in _TELLING.items() if telling & distinct)
    me, you = sum(map(_ME.__contains__, words)), sum(map(_YOU.__contains__, words))
    # People who text leave out the question mark.
    unmarked = len(words) < 15 and _QUESTION_START.match(opening) and opening[-1].isalnum()
    shown = (
        (TextFlag.PERSONAL, me),
        (TextFlag.MOSTLY_PERSONAL, 14 * me > len(words)),
        (TextFlag.ADDRESSING, you),
        (TextFlag.MOSTLY_ADDRESSING, you > me),
        (TextFlag.ASKS, unmarked or "?" in opening),
        (TextFlag.ENDS_ASKING, unmarked or _ENDS_ASKING.search(text[-200:])),
        (TextFlag.EVENT, me and _EVENT.search(opening)),
        (TextFlag.STANDING_ORDER, _ORDER_WORDS & distinct and _STANDING_ORDER.search(opening)),
        (TextFlag.REACTION, words and words[0] in _REACTIONS),
        (TextFlag.NAMES, _NAME.search(text, 0, OPENING_CHARACTERS)),
        (TextFlag.FILLER, len(opening) < 40 and FILLERS.issuperset(RUN.findall(opening))),
        (TextFlag.NUMBER, _DIGIT.search(opening)),
    )
    return found | sum(flag for flag, shows in shown if shows)


def greeted(name: str) -> int:
    """Return the term for a turn that greets someone by this name."""
    return term(f"greeted {name}")


def called(name: str) -> int:
    """Return the term for a sentence that ends with a comma and this name, as in "Thanks, Ada!"."""
    return term(f"called {name}")


def introduced(name: str) -> int:
    """Return the term for a turn whose speaker gives this as their name."""
    return term(f"introduced {name}")


def naming_terms(text: str) -> list[int]:
    opening = fold(text[:OPENING_CHARACTERS])
    return [
        *map(greeted, _GREETED.findall(opening)),
        *map(called, map(fold, _CALLED_LAST.findall(text, 0, OPENING_CHARACTERS))),
        *map(introduced, _INTRODUCED.findall(opening)),
    ]


_WORTH = {
    TextFlag.PERSONAL: 0.6,
    TextFlag.MOSTLY_PERSONAL: 0.3,
    TextFlag.TIMED: 0.7,
    TextFlag.EVENT: 0.5,
    TextFlag.NAMES: 0.4,
    TextFlag.STANDING_ORDER: 2,
    TextFlag.HABIT: 0.3,
    TextFlag.LIKING: 0.3,
    TextFlag.MOSTLY_ADDRESSING: -0.6,
    TextFlag.ENDS_ASKING: -0.3,
}


def worth(role: str, text: str) -> float:
    """Score how likely a turn is to be wanted again.

    Only the order of the scores means anything.
    """
    found = text_flags(text)
    substance = min(len(set(terms(text[:OPENING_CHARACTERS]))), 20) / 10
    shown = sum(weight for flag, weight in _WORTH.items() if found & flag.value)
    return 3 * (role == "user") + substance + shown
