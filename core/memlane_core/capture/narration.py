"""Tells an agent's findings from its narration between tool calls. The cues are English."""

import re

from memlane_core.text.sentences import sentences, without_code

_ANNOUNCES = re.compile(
    r"(?:(?:now|next|first|then|so|ok(?:ay)?|but|and|also|finally|actually|wait)\b\W*)*"
    r"(?:let(?: me|.s| us)|i(?:.ll|.m going| will| need| should| can| see| have| understand| want)"
    r"|we(?:.ll| need| can| should)|you.re (?:absolutely )?right|time to)\b",
    re.IGNORECASE,
)
_EXPLAINS = re.compile(
    r"\b(?:because|root cause|caused by|(?:cause|issue|problem|bug|reason|culprit)s? (?:is|was|are)"
    r"|turns out|due to|that.s why|found (?:it|the (?:cause|issue|problem|bug))\W+\w+ \w+)\b",
    re.IGNORECASE,
)
_REMAINS = re.compile(
    r"\b(?:still (?:needs?|fails?|failing|to do|open|missing|broken|have to|has to)|not yet|to-?do:"
    r"|(?:left|remains?) (?:open|to)|next steps?|follow-up:|remaining(?: work| tasks?)?:|yet to"
    r"|(?:have|has|did|could)(?: not|n.t) (?:yet|been able|finish|verif|test|run|fix|get to)"
    r"|(?:is|are|remains?) untested|not (?:done|fixed|covered):|the same (?:bug|problem|issue))",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"^\s*+(?:[-*>]|\d+\.)\s|\*\*|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]")
_LIST_ITEM = re.compile(r"\s*+(?:[-*]|\d+\.)\s")
_READ_CHARACTERS = 20_000
_EXCLAMATION_WORDS = 5
_LEAST_CHARACTERS, _ANSWER_CHARACTERS = 160, 50


def tells_something(text: str, *, after_question: bool = False) -> bool:
    """Tell whether a message before a tool call gives a cause, a plan or an answer."""
    said = sentences(without_code(text))
    stated = [each for each in said if not _ANNOUNCES.match(each) and not each.endswith(":")]
    least = _ANSWER_CHARACTERS if after_question else _LEAST_CHARACTERS
    return any(map(_EXPLAINS.search, said)) or sum(map(len, stated)) >= least


def only_announces(text: str) -> bool:
    """Tell whether a message says what the agent will do next, and nothing worth recalling."""
    said = sentences(without_code(text[:_READ_CHARACTERS]))
    announces = any(_ANNOUNCES.match(each) or each.endswith(":") for each in said)
    return announces and not tells_something(text)


def _plain_sentences(text: str) -> list[str]:
    """Return sentences without code blocks, headings, tables, bullets and emphasis."""
    lines = without_code(text[:_READ_CHARACTERS]).splitlines()
    prose = (_MARKUP.sub("", line) for line in lines if not line.lstrip().startswith(("#", "|")))
    return sentences("\n".join(prose))


def gist(text: str) -> str:
    """Return a message on one line, without its exclamations and announcements."""
    kept = []
    for sentence in _plain_sentences(text):
        introduces = sentence.endswith(":") and re.match(r"(?i)here\b|\S+( \S+){0,3}$", sentence)
        exclaims = sentence.endswith("!") and len(sentence.split()) <= _EXCLAMATION_WORDS
        says_nothing = introduces or exclaims or _ANNOUNCES.match(sentence)
        if any(map(str.isalnum, sentence)) and (not says_nothing or _EXPLAINS.search(sentence)):
            kept.append(sentence if sentence[-1] in ".!?:" else f"{sentence}.")
    return " ".join(kept)


def left_open(answer: str) -> list[str]:
    """Return the sentences of a final answer that say what remains to be done."""
    found, is_listing = [], False
    for line in filter(str.strip, without_code(answer[:_READ_CHARACTERS]).splitlines()):
        said = _plain_sentences(line)
        if is_listing and _LIST_ITEM.match(line):
            found += said[:1]
            continue
        # A line such as "Remaining:" or "## Next steps" introduces a list of open items.
        heading = f"{line.lstrip('# ')}:" if line.startswith("#") else "".join(said[-1:])
        is_listing = heading.endswith(":") and bool(_REMAINS.search(heading))
        found += [each for each in said if _REMAINS.search(each) and each[-1] not in ":?"]
    return found


def closing_question(answer: str) -> list[str]:
    """Return the last sentence of a final answer, if it asks what to do next."""
    return [each for each in _plain_sentences(answer)[-1:] if each.endswith("?")]


def subject_of(item: str) -> str:
    """Return an open item without the words that say that it is open."""
    return _REMAINS.sub(" ", item)
