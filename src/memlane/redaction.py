"""Removing credentials from text. Every way into the log or to a model passes through here.

A credential is known by its issuer's prefix, by its place in a URL or by its label, never by
looking random, so commit hashes and UUIDs stay. The hook imports this, so it needs only `re`,
and a pattern is compiled only once a cheap test says that it could match.
"""

import re
from collections.abc import Container

REDACTED = "[redacted]"

_ISSUED = "|".join(
    (
        r"sk-[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
        r"[sr]k_(?:live|test)_\w{16,}|whsec_[\w+/]{24,}=*",  # Stripe
        r"gh[pousr]_\w{30,}|github_pat_\w{40,}",
        r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}(?:\.\w{2}\.\w{9})?",  # GitLab
        r"(?:AKIA|ASIA)[A-Z0-9]{16}",  # AWS
        r"AIza[\w-]{35}|GOCSPX-[\w-]{24,}|ya29\.[\w-]{30,}(?:\.[\w-]+)*",  # Google
        r"(?:xox[abeprs]|xapp)-[\w-]{16,}",  # Slack
        r"(?:hf|gsk|npm|r8)_[A-Za-z0-9]{30,}|(?:xai|pplx)-[A-Za-z0-9]{40,}",
        r"pypi-AgE[\w-]{40,}|dckr_pat_[\w-]{24,}|do[opr]_v1_[a-f0-9]{64}|tskey-[\w-]{24,}",
        r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}|lin_api_\w{36,}|ntn_\w{40,}|dapi[a-f0-9]{32}",
        r"hv[sb]\.[\w-]{24,}|gl(?:sa|c)_[\w+/]{32,}=*|sb(?:p|_secret)_[\w-]{28,}|ATATT3[\w=-]{40,}",
        r"SG\.[\w-]{22}\.[\w-]{43}|AGE-SECRET-KEY-1[A-Z0-9]{58}",
        r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{16,}",  # a signed JSON Web Token
        r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,40}",  # a Discord bot
        r"(?:bot)?\d{8,10}:AA[\w-]{33}",  # a Telegram bot
        r"mlk_[\w-]{30,}",  # Memlane's own
    )
)
# After a written-out "\n" too, as in pasted JSON.
_TOKEN = rf"(?a)(?:(?<![\w-])|(?<=\\[nt]))(?:{_ISSUED})(?![\w-])"
_WEBHOOK = (
    r"(?a)(hooks\.slack\.com/services/\w++/\w++/|discord(?:app)?\.com/api/webhooks/\d++/)[\w-]{20,}"
)
# The end line is optional, because a paste may be cut short.
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[\s>\"']|\\[rn])*+(?:[A-Za-z0-9+/=]{20,}+|(?:Proc-Type|DEK-Info|Version|Comment): "
    r"[^\n\\]{0,100}+))++"
    r"(?:[\s>\"'\\A-Za-z0-9+/=]{0,80}-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?"
)
_IN_URL = r"(://[^\s:/?#\"'<>\[]{0,128}+:)(?!\d+[?#,)])([^\s/\"'<>]{1,256})(?=@[\w\[])"
_LABELLED = r"""(?xi)
    (?P<label> pass(?:word|wd|phrase) | [_-](?:pass|pwd) | secret(?:[_-]?key(?:_base)?)? | token
             | (?:api|access|private|account|auth|signing|encryption|master|license)[ _-]?key
             | (?-i:_KEY) | authorization )
    (?P<joint> [\\"'\]*]{0,3}+[ \t]{0,8}+(?:=>|:=|=(?!=)|:|\bis\b:?)(?:\*\*)?[ \t]{0,8}+
               (?P<quote>\\?["'`])? (?P<scheme>(?:bearer|basic|token)[ ])? )
    (?P<value> (?(quote) (?:(?!(?P=quote))\S)++
                       | (?:[^\s"'`,;&\\]|[,;&](?!\s|\w{1,40}=|$))++ ) )
"""
_CUES = ("pass", "pwd", "secret", "token", "key", "authorization")
_AFTER_CUE = r"""\w{0,6}+[\\"'\]* \t]{0,11}+(?:[:=]|is\b)"""
# Variables, templates, masks and examples, which stand where a credential would.
_STAND_IN = (
    r"(?i)[<{\[(]|\$[({]|(?-i:\$[A-Z_][A-Z0-9_]*$|\$[a-z_]+$)|%\(|%\w+%$|[*x.\u2022\u2026]+$"
    r"|your[_-]|(?:pass(?:word|wd)?|secret|string|boolean|required|optional|undefined)$"
)
_CODE_OR_PATH = r"[A-Za-z_][\w.]*[(\[<]|[A-Za-z_]+(?:\??\.[A-Za-z_]\w*)+$|[~.]*/[a-z.]+/|\w+://"

_TOKEN_BYTES = bytes(
    ord("x") if chr(byte).isascii() and (chr(byte).isalnum() or chr(byte) in "_-") else ord(" ")
    for byte in range(256)
)
_SHORTEST_TOKEN = b"x" * 20


def _issued(found: re.Match[str]) -> str:
    # Words joined by hyphens can begin like a key. A key has a digit or both cases.
    rest = found[0][4:]
    return REDACTED if re.search(r"\d|[A-Z]", rest) and len(set(rest)) > 6 else found[0]


def _in_url(found: re.Match[str]) -> str:
    kept = REDACTED in found[2] or re.match(_STAND_IN, found[2])
    return found[0] if kept else found[1] + REDACTED


def _is_credential(found: re.Match[str], value: str) -> bool:
    label, quoted = found["label"], found["quote"] and found["joint"].endswith(found["quote"])
    if REDACTED in found["value"] or re.match(_STAND_IN, value):
        return False
    if not quoted and re.match(_CODE_OR_PATH, value):
        return False
    if found["scheme"] and label.lower() == "authorization":
        return len(value) >= 12 and not re.fullmatch(r"[a-z_-]+|[A-Z_-]+", value)
    if re.search("(?i)pass|pwd", label):
        closed = quoted and found.string.startswith(found["quote"], found.end())
        literal = label.isupper() and found["joint"] in ("=", ": ")
        wordlike = re.fullmatch(r"(?:[^\W\d]|[-/*])+|\d{1,3}[+-][\w-]*|[^!-~].*", value)
        return len(value) >= 6 and bool(literal or (closed and value.isascii()) or not wordlike)
    mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    named = re.fullmatch(r"(?:[A-Za-z]+\d{0,3}[_.:/-])+[A-Za-z]*\d{0,3}", value)
    return len(value) >= 16 and value.isascii() and bool(mixed) and not named


def _labelled(found: re.Match[str]) -> str:
    value = found["value"] if found["quote"] else found["value"].rstrip(".:?)}")
    if not _is_credential(found, value):
        return found[0]
    return found["label"] + found["joint"] + REDACTED + found["value"][len(value) :]


def redact(text: str) -> str:
    """`text` with each credential replaced. Doing it again changes nothing."""
    if "PRIVATE KEY" in text:
        text = re.sub(_PRIVATE_KEY, REDACTED, text)
    if "://" in text:
        text = re.sub(_WEBHOOK, rf"\1{REDACTED}", re.sub(_IN_URL, _in_url, text))
    lowered = text.lower()
    if any(cue in lowered and re.search(cue + _AFTER_CUE, lowered) for cue in _CUES):
        text = re.sub(_LABELLED, _labelled, text)
    if _SHORTEST_TOKEN in text.encode("ascii", "replace").translate(_TOKEN_BYTES):
        text = re.sub(_TOKEN, _issued, text)
    return text


def redact_within(value: object, leave: Container[str] = ()) -> object:
    """Every string in JSON-like data, except under the keys in `leave`."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {k: v if k in leave else redact_within(v, leave) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(redact_within(item, leave) for item in value)
    return value
