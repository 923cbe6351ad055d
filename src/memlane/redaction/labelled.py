"""Finding the credential that follows a label, in configuration, code, options and prose.

A value that looks like a credential is always taken. A plain word is taken only where the syntax
around it shows that it is data.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from memlane.redaction import languages, nearby
from memlane.redaction.labels import KEYWORDS, Label, find_labels, words_of
from memlane.redaction.values import (
    JUDGED,
    REDACTED,
    VALUE,
    Span,
    is_code_or_path,
    is_stand_in,
    is_worded,
    looks_like_passphrase,
    looks_like_password,
    looks_random,
    pattern,
    span_of,
)
from memlane.redaction.words import is_plain_password, is_plain_phrase, is_remark

# What can stand between a label and its value. These are verbose patterns.
_ASSIGNMENT = r"""[\\"'\]*`]{0,3}+[ \t]{0,40}+
    (?::?[ ]?&?(?:Optional\[)?(?i:str|string|SecretStr)(?:\]|\?|[ ]\|[ ]None)?[ ]?(?==))?
    (?:=>|<-|[:?]=|=(?!=)|:(?!:)|\uff1a|\|[ ])(?:\*\*(?!\*))?[ \t]{0,40}+(?:base64:|!!str[ ]
    |[bruN](?=["']))?"""
_NAME_AND_VALUE = r"""[\\"']{0,2},?\s{1,40}+[\\"']{0,2}(?i:value)[\\"']{0,2}[ ]?[:=][ ]?"""
# The label is an attribute or the element before, as in Hibernate's files and property lists.
_IN_MARKUP = r"""(?:["']|</\w{1,20}>\s{0,40}+<\w{1,20})(?=>)"""
_ARGUMENT = r"""(?:["'],[ ]?|\()(?=["'][^"'\n]{1,200}["'][ ]?\))"""
_ENDING = rf"(?:'s|[^\W\d]{{0,3}}?)[*]{{0,2}}(?:[ ](?:{languages.QUALIFIERS}))?"
_OF_WHAT = rf"""(?:[ ](?:{languages.PREPOSITIONS})(?:[ ][^\s,;:!?]{{0,39}}[^\s.,;:!?]){{1,6}}?
    | [ ](?-i:[A-Z])\w{{1,20}}+(?=[ ]?:)
    | [ ]\([^()\n]{{1,40}}\) | ,[ ][^,.\n]{{1,40}},)"""
_IS = rf"""(?: [ ]?[:\uff1a=](?!:)[ \t]{{0,3}} | :\s{{1,3}}(?![\w.-]{{1,40}}[=:])
    | [ ]?{languages.PARTICLES}[ ]?[:\uff1a]?[ ]?
    | (?:[ ](?:{languages.COPULAS})|['\u2019]s)
      (?:[ ](?:{languages.ADVERBS}|set[ ]to))?:?\s{{1,3}} )"""
_IN_PROSE = f"(?i:{_ENDING}{_IS})", f"(?i:{_ENDING}{_OF_WHAT}{_IS})"
_SPACE = rf"{_ENDING}[ \t]|(?<![ -~])"

# The value is alone on a line below its label: in YAML's block, or in a form or a letter.
_BELOW = r"(?::[ ][|>]-?)?[ \t]*+(?:\r?\n){1,2}[ \t]{0,40}+"

_SHORTEST = 4
_PHRASE = r"(?i:[ ]is|:)[ ]([a-z]++(?:[ ][a-z]++){2,9})(?=[.,!]?(?:[\r\n]|$)|[.,!][ ])"
_ENGLISH = r"(?i)pass(?!or|wort)|^pwd?$"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ELEMENT = r">(?:<!\[CDATA\[)?([^<>\s]{1,256}?)(?:\]\]>)?</"
# The quote after a prompt such as "Password: " closes its string, and code follows it.
_BETWEEN_STRINGS = r"\)*(?:[,;] |[ ]?[+%] |\)[ .;,])"
_END_OF_LINE = r"[ \t]*+(?:[#\r\n]|\\n|$)"
# The setting or the line before it names a user, or opens a section of a configuration file.
_AFTER_USER = r"(?i)(?:(?:user|login|e-?mail)\w* ?[=: ] ?[\w.@-]+[,&\s]+|^\[[\w -]+\]\s+)"


class _Value(NamedTuple):
    """A value with its label, in the text that holds both."""

    source: str
    label: Label
    start: int
    end: int
    is_quoted: bool

    @property
    def text(self) -> str:
        return self.source[self.start : min(self.end, self.start + JUDGED)]

    @property
    def joint(self) -> str:
        return self.source[self.label.end : self.start]

    def is_followed_by(self, expected: str) -> bool:
        return bool(pattern(expected).match(self.source, self.end))

    def label_follows(self, expected: str) -> bool:
        start = self.label.start
        return bool(pattern(expected + "$").search(self.source, max(start - 50, 0), start))


def _is_name_or_caption(value: _Value) -> bool:
    """Recognise values as in `password = new_password` and `"confirm_password": "Confirm"`."""
    if value.joint == " = " and pattern(r"[a-z]+(?:_[a-z]+)*_?\d").fullmatch(value.text):
        return True
    if not pattern(r"(?:[^\W\d]|[ .:?/-])+\d?").fullmatch(value.text):
        return False
    words = words_of(value.text).rstrip("0123456789")
    keywords = (*languages.PASSWORD_WORDS, "pass", "pwd", "pw", "secret", "token", "key", "value")
    return words in words_of(value.label.name) or any(f" {k} " in f" {words} " for k in keywords)


def _looks_like_credential(value: _Value) -> bool:
    text, label = value.text, value.label
    if label.kind == "pin":
        is_own = label.name.isupper() or value.label_follows(r"(?i)\b(?:my|atm|card|sim|bank) ")
        is_whole = is_own or not value.is_followed_by(r" \w")
        return text.isdigit() and len(text) <= 8 and is_whole
    if label.kind == "password":
        is_ticket = not label.is_certain and pattern(r"[A-Z]{1,4}-?\d+").fullmatch(text)
        return looks_like_password(text) and not is_ticket
    if label.kind == "key":
        is_named = pattern(rf"{_UUID}|[a-z]{{4}}[-_]").search(text)
        is_cited = value.is_quoted and len(value.joint) <= 2  # This is how an error names a key.
        is_opaque = pattern(r"[\w+-]{24,}=*").fullmatch(text) and not (is_named or is_cited)
        return bool(is_opaque) and nearby.is_surely_key(text)
    if looks_random(text, 12 if text.isalnum() and not text.isalpha() else 16):
        return not is_code_or_path(text) or not pattern(r"[(\[</:]").search(text)
    is_name = is_worded(text) and pattern(r"[-_./:]").search(text)
    is_word = len(text) >= 8 and not (is_name or text.isdigit())
    return label.kind == "secret" and is_word and looks_like_password(text)


def _follows_user(value: _Value) -> bool:
    return value.label_follows(_AFTER_USER)


def _is_quoted_word(value: _Value) -> bool:
    text = value.text
    return value.is_quoted and text == text.strip() and text.isascii()


def _is_assigned_secret(value: _Value) -> bool:
    """Kubernetes and vaults also call the name of a secret "secret", so few plain words count."""
    text, name = value.text, value.label.name
    if value.is_quoted and "=" in value.joint and pattern("[a-z]+(?: [a-z]+)+").fullmatch(text):
        return True
    is_word = pattern("[a-z]{12,}").fullmatch(text) and "changeme" not in text
    return name.isupper() and (looks_like_passphrase(text) or bool(is_word and value.joint == "="))


def _is_assigned_data(value: _Value) -> bool:
    text, label, joint = value.text, value.label, value.joint
    if label.kind != "password":
        return label.kind == "secret" and _is_assigned_secret(value)
    if value.is_quoted:
        is_sentence = " " in text and text[0].isupper()
        return _is_quoted_word(value) and not (
            is_sentence or pattern(r"://|\w\|\w|^/\w+/").search(text)
        )
    if len(text) < 5 or is_code_or_path(text) or value.is_followed_by(r",(?!\w+=)|\)"):
        return False
    follows_user = text.isalpha() and _follows_user(value) and not is_remark(text)
    if joint == "=":  # a variable, a property, an option or part of a connection string
        is_setting = label.name.isupper() or bool(pattern(r"[.-]").search(label.name))
        if is_setting or value.label_follows(";") or value.is_followed_by(";"):
            return True
        if follows_user and value.is_followed_by(r"""[,&"']| \w+="""):
            return True
    if not value.is_followed_by(_END_OF_LINE):
        return False
    if "=" in joint and "value" not in joint:  # Code is indented, and configuration is not.
        is_word = follows_user or (joint == "=" and is_plain_password(text))
        return is_word and value.label_follows(r"(?:\A|\n)")
    # In a form or a note, a word with a capital may be a caption or the name of a product.
    is_word = bool(pattern(_ENGLISH).search(label.name)) and is_plain_password(text)
    is_word &= text.islower() or follows_user
    return is_word or looks_like_passphrase(text) or "value" in joint


def _is_option_value(value: _Value) -> bool:
    """A word after `--password` is the password, unless a sentence or a help text goes on."""
    if value.label.kind != "password" or value.text.isupper() or len(value.text) < 6:
        return False
    ends_argument = value.is_quoted or value.is_followed_by(rf" +[-\\|&>]|{_END_OF_LINE}")
    return ends_argument and not is_code_or_path(value.text)


def _is_told(value: _Value) -> bool:
    """Tell whether a sentence gives a password that is made of plain words."""
    if value.label.kind != "password" or value.label.is_everyday_word:
        return False
    if value.is_quoted:
        is_phrase = "phrase" in value.label.name.lower() or is_plain_phrase(value.text, 2)
        is_sentence = " " in value.text and not is_phrase
        return _is_quoted_word(value) and not (is_sentence or is_code_or_path(value.text))
    if value.is_followed_by(r" (?!and |but |so |if )\w|\?"):
        return False
    # Only the English words that are said about passwords are known.
    is_english = value.joint.endswith(" is ") and bool(pattern(_ENGLISH).search(value.label.name))
    # In "the trouble with a password is length", the password is not the sentence's subject.
    is_english &= not value.label_follows(r"(?i)\b(?:an?|(?:with|of|in|to|about|on) \w+) ")
    is_word = is_english and value.text.islower() and is_plain_password(value.text)
    return is_word or looks_like_passphrase(value.text)


def _is_in_statement(value: _Value) -> bool:
    """As in SQL's `WITH PASSWORD 'word'`, a Dockerfile's `ENV`, `.netrc` and Redis's settings."""
    if value.label.kind != "password":
        return False
    if value.is_quoted:
        is_sql = value.label.name.isupper() or value.label_follows("(?:with|encrypted|login) ")
        return is_sql and _is_quoted_word(value)
    is_setting = value.label.name == "requirepass" or value.label_follows("ENV ")
    if not (value.text.isalpha() and value.is_followed_by(_END_OF_LINE)):
        return False
    is_login = value.label_follows(r"(?i)(?:login [\w.@-]+\s+|wi-?fi:? [\w-]+, )")
    return is_setting or (is_login and is_plain_password(value.text))


def _never(_: _Value) -> bool:
    return False


def _is_loose(value: _Value) -> bool:
    """Whether a mere space is too little to tie the value to a label that has other meanings."""
    label = value.label
    if label.is_everyday_word:
        return not (_follows_user(value) and nearby.is_surely_password(value.text))
    return "secret" in label.name.lower() and not looks_random(value.text)


@cache
def _value_after(joint: str) -> re.Pattern[str]:
    return re.compile(f"(?x)(?:{joint})(?:{VALUE})")


def _values(text: str, label: Label) -> Iterator[tuple[_Value, Callable[[_Value], bool]]]:
    """Yield each way to read what follows the label, with its test for a plain word."""

    def after(joint: str) -> _Value | None:
        found = _value_after(joint).match(text, label.end)
        if found and found["quoted"] and pattern(_BETWEEN_STRINGS).match(found["quoted"]):
            return None
        return found and _Value(text, label, *span_of(found), not found["bare"])

    is_call = label.name.rpartition(".")[2].startswith(("set", "with"))
    is_argument = bool(pattern(r"""\(["']#?$""").search(text, max(label.start - 3, 0), label.start))
    if (value := after(_BELOW)) and value.is_followed_by(_END_OF_LINE):
        yield from [(value, _never)] if nearby.is_surely_password(value.text) else []
    elif element := pattern(_ELEMENT).match(text, label.end):
        inside = _Value(text, label, *element.span(1), is_quoted=True)
        yield inside, _is_assigned_data if inside.label_follows(r"<(?:\w+:)?") else _never
    elif (markup := pattern(_IN_MARKUP).match(text, label.end)) and (
        element := pattern(_ELEMENT).match(text, markup.end())
    ):
        yield _Value(text, label, *element.span(1), is_quoted=True), _never
    elif value := after(_ASSIGNMENT) or after(_NAME_AND_VALUE):
        yield value, _never if "|" in value.joint else _is_assigned_data
    elif (is_call or is_argument) and (value := after(_ARGUMENT)):
        yield value, _is_assigned_data if is_argument and label.name.isupper() else _never
    elif label.name.startswith("-") and (value := after("[ ]")):
        yield value, _is_option_value
    elif pattern(r"[^.;)\]}\r\n]").match(text, label.end):
        for joint in _IN_PROSE:
            if value := after(joint):
                yield value, _is_told
        if (value := after(_SPACE)) and not _is_loose(value):
            yield value, _is_in_statement


def _told_phrase(text: str, label: Label) -> Iterator[Span]:
    found = label.name.lower() == "passphrase" and pattern(_PHRASE).match(text, label.end)
    if found and is_plain_phrase(found[1], 4):
        yield found.span(1)


def find(text: str, lowered: str) -> Iterator[Span]:
    skipped, around = range(0), nearby.Surroundings(text)
    for label in find_labels(text, lowered):
        if label.end in skipped:
            continue
        yield from around.credentials_near(label)
        if text.startswith(REDACTED, label.end + 1):
            continue
        yield from _told_phrase(text, label)
        for value, is_data in _values(text, label):
            # Reading a long value again for each label inside it would take quadratic time.
            skipped = range(value.start, value.end - JUDGED)
            if (
                value.end - value.start >= _SHORTEST
                and (_looks_like_credential(value) or (label.is_certain and is_data(value)))
                and not (is_stand_in(value.text) or _is_name_or_caption(value))
            ):
                yield value.start, value.end


def is_secret_field(name: str, value: str) -> bool:
    """Tell whether a field of structured data, such as an argument, holds a credential."""
    if not any(map(name.lower().__contains__, KEYWORDS)):
        return False
    written = f'{name}: "{value}"'
    return (len(name) + 3, len(written) - 1) in find(written, written.lower())
