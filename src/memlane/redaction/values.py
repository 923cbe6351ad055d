"""Judging a value that stands where a credential could: is it one, or a word, code or a mask?"""

import re
from functools import cache

REDACTED = "[redacted]"
Span = tuple[int, int]
JUDGED = 200
"""So many characters of a value are enough to judge it."""

VALUE = r"""(?:(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote)).)++)(?P=quote)(?!\w)
            | [\u201c\u2018\u201e\u00ab\u300c][ ]?(?P<cited>[ -~]{1,100}+)
            | (?P<bare>(?:[^\0-\x20"'`,;&\\\x7f-\xbf\u0250-\u036f\u0530-\U0010ffff]
                         | [,;&](?=[!-~])(?![\w .-]{1,40}=|["']))++))"""
"""A value in quotes or up to the next space, for a verbose pattern. `span_of` reads the match."""

_PLACEHOLDER = r"""(?xi) [<{\[(|>].*[>}\])][+*]? | [<{\[(|>]+[a-z_ -]*
    | .*(?:\$[({]|\{\{|\#\{|%\().* | .*\{[\w.\[\]'"]*\}.*
    | \$[a-z_]+ | (?-i:\$[A-Z_][A-Z0-9_]*) | \$env:\w+ | \$\d | %\w+% | %s.* | %\w | &\#?\w+;.*
    | [:@!*&][a-z_]+\*? | .*(?:xxxx|\*\*\*|\.\.\.|[\u2022\u2026]).* | [\W_]+
    | your.* | .*(?:example|placeholder|redacted|[_-]here).*"""
_ORDINARY = r"""(?xi) (?:pass(?:word|wd|phrase)?|pwd?|secret|token)[\d@]?
    | str(?:ing)? | bool(?:ean)?
    | bytes | text | varchar | object | number | required | optional | undefined | none | null | nil
    | true | false | empty | blank | hidden | unknown | missing | default | enabled | disabled
    | invalid | wrong | incorrect | correct | expired | changed | unchanged | forgotten | weak
    | strong | secure | encrypted | hashed | masked | prompt | value | files | compat | confirm
    | options? | flags? | arguments? | parameters? | requires | instead | switch | inherit
    | command | current | always | never | (?-i:[A-Z]{3,}(?:_[A-Z]{2,})+(?:_?\d)?)"""
_CODE_OR_PATH = r"""(?x) [a-z_$][a-z_.]*[(\[<]
    | [A-Za-z_$][\w.:>$-]*[(\[<](?:$|.*[)\]>]$|[a-z_]+(?:[.=(].*)?$)
    | (?:[a-z_$][A-Za-z_]*|[A-Z](?=\D*$)\w*)(?:(?:\??\.|->|::)[A-Za-z_]\w*)+[!?]?$
    | (?:~|\.{1,2}|\$\w+)?/[\w.-]*[a-z.]/
    | [A-Za-z_]+\)[\[.] | [A-Z]:$ | (?:\w+:)?// | [a-z]+\|[a-z] | arn:
    | [\w.+-]+@[\w-]+\.[a-z.]{2,}$ | --?[a-z][a-z-]*(?:=|$)
    | [\w./-]+\.(?:pem|key|txt|json|ya?ml|env|csv|png|jpe?g|pdf|p12|pub|md)$"""
# Terms with digits that are said of passwords, then amounts, times and versions.
_TECHNICAL = r"""(?xi) (?:sha|aes|md|rsa|utf|iso|base|argon|pbkdf|rfc|fips|nist|oauth|wpa|latin|tls
        |pkcs|hmac|scram|ntlmv?|ed|fido|ipv|x|chacha|salsa|blake)-?(?:sha-?)?\d+
        (?:id|url|[a-z])?(?:[-_/'][\w/-]*)?$
    | (?-i:[A-Z]{2,6}-\d{1,5}(?:-[\w-]+)?$) | 1password | n?varchar\d+$
    | (?-i:iPhone|iPad|iOS|macOS|Windows)\d\d$ | \d{1,4}(?:[+-]\d*)+[^\W\d]*(?:-[^\W\d]+)*$
    | \d{1,4}(?:bits?|bytes?|char\w*|digits?|days?|months?|hours?|min\w*|sec\w*|times
      |fa|st|nd|rd|th)(?:-\w+)*$
    | \d{4}-\d\d-\d\d | v?\d+(?:[.:/]\d+)+\w{0,3}$ | 0x[0-9a-f]{40}$ | (?-i:[0-9A-F]{40}$)"""
# The 250 commonest pairs of letters in English and in code: each letter, and what follows it.
_FOLLOWERS = """a:bcdgiklmnprstuvwy b:aeijlorsuy c:acehiklorstu d:adeilorsu e:acdefgilmnopqrstvwxy
    f:aefilorsu g:eilnrsu h:aeio i:abcdefglmnoprstvxz k:eis l:adefilostuy m:abeimopsu
    n:acdefgiklnopstuv o:bcdfgiklmnoprstuvw p:aeiloprstuy q:u r:acdegikmnorstuy
    s:acehilopstuy t:acdefhilmoprstuy u:abcefilmnprst v:aei w:aehinor x:ceipt y:pst z:e"""
_COMMON_PAIRS = frozenset(each[0] + second for each in _FOLLOWERS.split() for second in each[2:])


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compile on first use. The cache of `re` is slower, and shared with the whole program."""
    return re.compile(source)


def span_of(found: re.Match[str]) -> Span:
    """Return where a matched `VALUE` is, without its quotes or its sentence's punctuation."""
    if found["quoted"]:
        return found.span("quoted")
    name = "cited" if found["cited"] else "bare"
    start, value = found.start(name), found[name].rstrip(" .:?")
    if value.startswith("**") and value.endswith("**") and value.strip("*"):
        start, value = start + 2, value[2:-2]
    for opening, closing in ("()", "{}", "[]"):
        if opening not in value:
            value = value.rstrip(closing)
    return start, start + len(value)


def is_stand_in(value: str) -> bool:
    """Tell whether a value is only a variable, a template, a mask or a type."""
    value = value[:JUDGED]
    return bool(pattern(_PLACEHOLDER).fullmatch(value) or pattern(_ORDINARY).fullmatch(value))


def is_code_or_path(value: str) -> bool:
    return bool(pattern(_CODE_OR_PATH).match(value[:JUDGED]))


def is_worded(value: str) -> bool:
    """Tell whether a value is mostly made of words, as the name of a variable is."""
    pairs = pattern(r"(?=([A-Za-z][A-Za-z0-9]|[0-9][A-Za-z]))").findall(value[:JUDGED])
    common = sum(pair.lower() in _COMMON_PAIRS for pair in pairs if not pair[0] > "Z" >= pair[1])
    return common >= 0.66 * len(pairs)


def looks_random(value: str, shortest: int = 16) -> bool:
    value = value[:JUDGED]
    return (
        len(value) >= shortest
        and len(set(value)) > 6
        and bool(pattern(r"[!-~]*[A-Za-z][!-~]*").fullmatch(value))
        and not (is_worded(value) or pattern(_TECHNICAL).match(value))
    )


def looks_like_password(value: str) -> bool:
    """Tell whether a value could not be an ordinary word, a technical term or code."""
    value = value[:JUDGED]
    if len(value) < 6 or " " in value or (len(value) < 10 and value.isalpha()):
        return False
    if is_code_or_path(value) or pattern(_TECHNICAL).match(value.rstrip("!*")):
        return False
    if not pattern("[A-Za-z\u0370-\u052f]").search(value):
        return value.isdigit()
    has_digit_or_sign = pattern(r"\d|[!#$%&*+@^~]\w|\w[#$%&@^~]").search(value)
    return bool(has_digit_or_sign) or looks_random(value, 10)


def looks_like_passphrase(value: str) -> bool:
    """Three or more words run together, as in `correct-horse-battery`."""
    joined = r"[A-Za-z]{4,}(?:[-_.][A-Za-z]{3,}){2,}|(?:[A-Z][a-z]{2,}){3,}|[a-z]{21,}"
    return bool(pattern(joined).fullmatch(value[:JUDGED]))
