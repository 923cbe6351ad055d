"""Finding the words and names that announce a credential."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from memlane.keywords import KeywordFinder
from memlane.redaction import languages
from memlane.redaction.values import pattern

Kind = Literal["password", "pin", "secret", "token", "key"]
"""A `key` may as well be that of a cache or a map, so only a long, random value counts."""

KEYWORDS: dict[str, Kind] = {
    **dict.fromkeys((*languages.PASSWORD_WORDS, "pass", "pwd", "pw", "psk", "mdp"), "password"),
    **dict.fromkeys(("token", "key", "auth", "sig", "signature", "salt"), "token"),
    **dict.fromkeys((*languages.KEY_WORDS, "appid", "seed", "pat", "hmac"), "token"),
    **dict.fromkeys(("sid", "session", "sessionid", "sessid", "cookie"), "token"),
    **dict.fromkeys(("secret", "credential", "credentials"), "secret"),
    "pin": "pin",
}
_FINDER = KeywordFinder(KEYWORDS)
# These keywords have other meanings, so they count only at the end of such a name. A name is
# matched in lower case, with a space between its words and the word before it in front.
_ONLY_IN = {
    "pass": r"""(?x)(?:store|key|require|db|database|sql|pg|redis|root|admin|user|login|auth|ssh|ftp
        |smtp|mail|proxy|vpn|wifi|wlan|become|sudo|http)[ ]?pass$""",
    "pwd": r"(?<!old)pwd$",
    "pw": r"(?:\b|root|bind|db)pw$",
    "psk": r"\bpsk$",
    "mdp": r"\bmdp$",
    "clave": r"\bclave$",
    "pin": r"(?<!gpio )(?<!led )(?<!put )\bpin$",
    "cookie": r"(?:session|auth) cookie$",
    "sig": r"\bsig$",
    "signature": r"\b(?:amz|goog) signature$",
    "salt": r"(?:auth|nonce|in|secret) salt$",
    "seed": r"(?:otp|2fa|mfa) seed$",
    "pat": r"(?:github|gitlab|gh|git|devops|ado) pat$",
    "hmac": r"(?:webhook|secret) hmac$",
    "sid": r"\bconnect[ ]sid$",
    "auth": r"(?:\b|master)auth$",
    "session": r"\bsession$",
    "token": r"(?<!page[ ])(?<!next[ ])(?<!continuation[ ])token$",
    "key": r"""(?x)(?:api|access|private|secret|account|auth|signing|encryption|master|licen[cs]e
        |app|shared|client|subscription|service|admin|consumer|session
        |wpa\d?|wep|wifi|\bfi|wlan|wireless|network|security|recovery|unseal|backup|product
        |activation|functions|isakmp)[ ]?key$""",
}
# In capitals, any `…_KEY` is a credential, except those that identify something.
_IDENTIFYING_KEY = r"""(?x)(?:sort|partition|primary|foreign|cache|object|s3|idempotency|pub|gpg
    |publishable|kms|routing|row|hash|range|unique|dedup|project|issue|site|storage|lock
    |message|file|image|public|host|pgp|ssh|index|lookup|map|redis|composite|surrogate|natural
    |shard|bucket|blob|record|item|entity|jira|commit|build|translation|react)[ ]key$"""
# People choose these keys themselves, so they need not look random.
_CHOSEN_KEY = r"(?:api|secret|shared|isakmp|wpa\d?|wep|wi ?fi|^fi|wlan|network|encryption|master)$"
# In India a "PIN code" of six digits is a postal code.
_AFTER_PIN = r"(?i)[ -](?:number|code(?=\W+(?:is )?\d{4}\b))"
_IS_STRING = r"""["'\]]{0,2} ?[:=]>? ?["']"""
# A name that begins like this belongs to a form's caption, a message or a switch.
_CAPTION_OR_SWITCH = r"""(?x)\b(?:confirm|repeat|retype|forgot|show|hide|enter|change|reset|wrong
    |bad|weak|invalid|err|error|msg|prompt|label|field|attr|use|ask|require|has|is)\b"""
# A name that goes on like this is about the credential, and does not hold it.
_ABOUT_IT = r"""(?xi)file|path|dir|hash|digest|id|name|url|uri|len|min|max|polic|reset|type|ref|sha
    |expir|time|field|label|error|hint|enc|method|regex|pattern|count|header|prefix|version|salt
    |stdin|^.fd$|^.env$|command|prompt"""


class Label(NamedTuple):
    kind: Kind
    name: str
    """The whole identifier that holds the keyword, such as `DB_PASSWORD_PROD`."""
    start: int
    end: int
    is_certain: bool
    """Whether it surely names a credential, so that even a plain word is taken for one."""

    @property
    def is_everyday_word(self) -> bool:
        return self.name.lower() in ("pass", "clave", "parola")


def words_of(name: str) -> str:
    return pattern(r"[\W_]+|(?<=[a-z])(?=[A-Z])").sub(" ", name).strip().lower()


def _counts(text: str, at: int, keyword: str, prefix: str, previous: str) -> bool:
    """Tell whether a keyword that has other meanings names a credential here."""
    end = at + len(keyword)
    name, near = prefix + text[at:end], text[max(at - 60, 0) : at].lower()
    words = words_of(name if prefix else f"{previous} {name}")
    if pattern(_ONLY_IN[keyword]).search(words):
        return "cookie" in near if keyword == "session" else not (keyword == "pin" and prefix)
    if keyword == "key":
        is_variable = name.endswith("_KEY") and not pattern(_IDENTIFYING_KEY).search(words)
        is_parameter = text.endswith(("?key", "&key"), 0, end)
        return is_variable or is_parameter or (name == "key" and text.startswith(" for ", end))
    if keyword == "pass":
        is_set = text.startswith(("=", ":") if prefix else "=", end)
        is_variable = name.isupper() and is_set and "boarding" not in words
        is_variable |= prefix.endswith("_") and bool(pattern(_IS_STRING).match(text, end))
        is_variable |= text.endswith(("$", "*"), 0, at) and bool(
            pattern(_IS_STRING).match(text, end)
        )
        follows_user = not prefix and ("user" in near or "login" in near)
        is_field = name == "Pass" and near[-1:] in ("", "\n") and text.startswith(":", end)
        return is_variable or follows_user or is_field or name == "--pass"
    return False


def _label_at(text: str, at: int, keyword: str) -> Label | None:
    kind, end = KEYWORDS[keyword], at + len(keyword)
    if not keyword.isascii() or " " in keyword:
        return Label(kind, keyword, at, end, is_certain=True)
    after = pattern(r"(?a)\d{0,2}(?:(?:[_-]|(?<=[a-z])(?=[A-Z]))[\w-]{1,24})?").match(text, end)
    before = pattern(r"(?a)([\w.-]*)(?: (\w*))?").match(text[max(at - 60, 0) : at][::-1])
    assert after and before
    suffix, prefix, previous = after[0], before[1][::-1], (before[2] or "")[::-1]
    name = prefix + text[at:end]
    if keyword == "sig" and suffix:
        return None
    if keyword == "pin" and (noun := pattern(_AFTER_PIN).match(text, end)):
        return Label(kind, name, at, noun.end(), is_certain=True)
    if (suffix and pattern(_ABOUT_IT).search(suffix)) or "public" in prefix.lower():
        return None
    if keyword in _ONLY_IN and not _counts(text, at, keyword, prefix, previous):
        is_bare_key = name.lower() == "key" and pattern(r" ?[:=] |'s | ").match(text, end)
        if is_bare_key and not pattern(_IDENTIFYING_KEY).search(f"{previous.lower()} key"):
            return Label("key", name, at, end, is_certain=False)
        return None
    if name == "masterauth":
        kind = "secret"
    if keyword == "key" and pattern(_CHOSEN_KEY).search(words_of(prefix) or previous.lower()):
        kind = "secret"
    is_caption = (
        prefix and name != "requirepass" and pattern(_CAPTION_OR_SWITCH).search(words_of(prefix))
    )
    is_certain = not (suffix or is_caption or name in ("pass", "Pass"))
    return Label(kind, name + suffix, at - len(prefix), after.end(), is_certain)


def find_labels(text: str, lowered: str) -> Iterator[Label]:
    for keyword in _FINDER.within(lowered):
        at = lowered.find(keyword)
        # Many occurrences are inside a longer word, such as "keyboard". An ending is allowed.
        goes_on = pattern("[a-z]{3}" if keyword in languages.PASSWORD_WORDS else "[a-z]")
        while at >= 0:
            end = at + len(keyword)
            following = lowered.find(keyword, end)
            # Of a label that is repeated over and over, only the last ones can have a value.
            is_repeated = 0 <= following - end <= 3 and lowered.startswith(
                2 * lowered[at:following], following
            )
            is_word = not (is_repeated or goes_on.match(text, end))
            if is_word and (label := _label_at(text, at, keyword)):
                yield label
            at = following
