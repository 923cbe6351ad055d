"""Finding credentials by their place in a key file, a URL, a command line or a header."""

import re
from collections.abc import Callable, Iterator

from memlane.keywords import KeywordFinder
from memlane.redaction.nearby import is_surely_key, is_surely_password
from memlane.redaction.values import (
    VALUE,
    Span,
    is_code_or_path,
    is_stand_in,
    is_worded,
    looks_like_password,
    looks_random,
    pattern,
    span_of,
)

# The end line is optional, because a paste may be cut short.
_PRIVATE_KEY = r"""-----BEGIN[ ][A-Z0-9 ]{0,20}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
    (?:(?:[\s>"']|\\[rn])*+
       (?:[A-Za-z0-9+/=]{20,}+|(?:Proc-Type|DEK-Info|Version|Comment):[ ][^\n\\]{0,100}+))++
    (?:[\s>"'\\A-Za-z0-9+/=]{0,80}-----END[ ][A-Z0-9 ]{0,20}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----)?"""
# A command's other arguments, which may go on after a backslash at the end of a line.
_ARGUMENTS = r"[\w.-]{0,12}+(?=[ ])(?:[^\n|;&\\]|\\\r?\n?+){0,200}?[ \t]"
_QUOTED = rf"""(?=["']){VALUE}"""
_USER = r"""["']?[\w.@\\$-]{1,64}+"""
_REST_OF_WORD = r"""(?P<secret>[^\s"'`]{1,256}+)"""


def _is_literal(value: str) -> bool:
    return len(value) >= 4 and not (is_stand_in(value) or is_code_or_path(value))


def _is_not_stand_in(value: str) -> bool:
    return not is_stand_in(value)


def _is_not_words(value: str) -> bool:
    return not is_worded(value)


def _is_unlike_name(value: str) -> bool:
    """For a place that may as well hold a port, a path, or the name of a user or a database."""
    is_name = pattern(r"^[\d:.,]+$|/|^[a-z]+_\w+$|^[a-z]+\d+$").search(value)
    return looks_like_password(value) and not (is_name or is_stand_in(value))


def _is_strong(value: str) -> bool:
    return _is_unlike_name(value) and is_surely_password(value)


def _is_not_sentence(value: str) -> bool:
    return {"the", "and", "for", "are", "was", "with", "your"}.isdisjoint(value.split())


def _is_header_credential(value: str) -> bool:
    return (looks_random(value, 12) or looks_like_password(value)) and not is_stand_in(value)


# The option that takes the password, in commands that do not call it `--password`.
_OPTIONS = {
    "mysql": r"-p(?!\d+:|rint|rune)",
    "mariadb": r"-p(?!\d+:)",
    "7z": "-p",
    "rar": r"-h?p(?![a-z]+\b)",
    "useradd": r"-p[ ](?![\"']?\$)",
    "qpdf": "--encrypt[ ]",
    "iwconfig": "key[ ]s:",
    "ssh-keygen": "-[NP][ ]",
    "snmp": "-[AX][ ]",
    "mc alias set": r"http\S{1,200}+[ ]\S{1,64}+[ ]",
    **{f"{tool} login": "-p[ ]" for tool in ("docker", "podman", "registry", "az", "oc", "cf")},
    "mongo": r"-p[ ](?!\d+:)",
    "redis-cli": "(?:-a|AUTH)[ ]",
    "ldap": "-w[ ]",
    "sqlcmd": "-P[ ]?",
    "mosquitto": "-P[ ]",
    "zip": "-P[ ]",
    "ipmitool": "-P[ ]",
    "htpasswd": r"-\w?\w?b\w?\w?[ ](?:\S{1,200}+[ ]){2}",
    "rabbitmqctl": r"(?:add_user|change_password)[ ]\S{1,200}+[ ]",
    "freerdp": "/p:",
    "lftp": r"-u[ ][\w.@-]{1,64}+,",
    "netsh": "key=",
    "keychain": "-p[ ]",
    "openssl": r"(?:-pass\w{0,4}[ ]pass:|-k[ ])",
}
_IN_URL = r"""://[^\s:/?\#"'<>\[]{0,128}+:(?!\d+[?\#,)])(?P<secret>[^\s/"'<>]{1,256})(?=@[\w\[])"""
_AUTHORIZATION = r"""(?i:authorization[\\"'\]]{0,3}[ ]?[:=,]?[ ]?[\\"']{0,2}(?:basic|bearer|token))
    [ ](?P<secret>[\w.~+/-]+[\w+/-]=*)"""
_ANY_SCHEME = r"(?i:authorization:[ ](?:[a-z-]{3,12}[ ])?)(?P<secret>[\w.~+/-]{24,}+=*)"
_CURL = rf"curl{_ARGUMENTS}(?:-\w{{0,3}}u|--(?:proxy-)?user)[ =]?{_USER}:{_REST_OF_WORD}"
_CHPASSWD = rf"""echo[ ]{_USER}:{_REST_OF_WORD}["']?[ ]?\|[ ]?(?:sudo[ ])?chpasswd"""
_USER_AND_PASSWORD = rf"""(?i:login|credentials|creds|zugangsdaten|identifiants)\b
    [^\n./]{{0,40}}(?::|[ ]is|[ ]are)[ ][\w.@-]{{1,64}}+(?:[ ]/[ ]|:(?![/\d])){VALUE}"""
_PIPED = rf"""(?:echo(?:[ ]-n)?|printf(?:[ ]["']%s["'])?)[ ]{VALUE}
    [ ]?\|[ ]?(?:sudo[ ]-\w?S|[^|\n]{{0,100}}--password-stdin)"""
_IN_ROUTER = rf"(?:enable|username[ ]\S{{1,64}}+)[ ]secret[ ](?:0[ ])?{VALUE}"
_LOGIN_WORDS = ("login", "cred", "zugangsdaten", "identifiants")
_USER_THEN_PASSWORD = rf"""(?:[ ]-u[ ]{_USER}["']?[ ]-p[ ] | \bu:[ ]{_USER}[ ,/]{{1,3}}p:[ ]
    | /user:{_USER}[ ]){VALUE}"""
_AFTER_ADDRESS = r"""(?<![\w.+-])(?!git@)[\w.+-]{1,64}+@(?:[\w-]{1,64}+\.){1,4}[a-z]{2,12}:
    (?P<secret>[^\s/~"'`][^\s/"'`]{5,63}+)(?!/)"""
_ORACLE = r"(?:sqlplus[ ]|thin:)\w{1,30}+/(?P<secret>[^\s@]{1,64}+)@"
_IN_URL_WITH_SLASH = r"://\w{1,64}+:(?!\d+/)(?P<secret>[^\s@\"'<>]{1,64}+)@[\w-]+\."
_LOGGED_IN_WITH = rf"""(?i:(?:(?:log(?:ged)?|sign(?:ed)?)[ ]?in(?:[ ]as[ ]\w{{1,30}})?|protected)
    [ ]with[ ]){VALUE}"""
_PGPASS = r"(?m:^)[\w.*-]{1,64}+:(?:\d{4,5}|\*):[\w*]{1,64}+:\w{1,64}+:(?P<secret>\S{6,128}+)"
_AFTER_AWS_ID = r"AKIA\w{16}[\"']?[\s,:;|/]{1,4}[\"']?(?P<secret>[A-Za-z0-9+/]{40})(?![\w+/])"
_CODE = r"(?=[A-Za-z-]{0,30}\d)(?:[A-Za-z0-9]{4,6}(?:-[A-Za-z0-9]{4,6}){1,7}|\d{8,10})\b"
_TOLD = r"""["']?(?:[ ]is|[ ]?[:=])\s{1,3}["']?"""
_RECOVERY_CODES = rf"""(?i:(?:recovery|backup)[ ]codes?)(?:[ ]are:?\s|{_TOLD})
    (?P<secret>{_CODE}(?:,?\s{{1,3}}{_CODE}){{0,20}})"""
_BITLOCKER = r"(?P<secret>(?<![\d-])\d{6}(?:-\d{6}){7})"
_APP_PASSWORD = r"[a-z]{4}(?:[ ][a-z]{4}){3}\b"
_RECOVERY_PHRASE = rf"""(?i:(?:seed|recovery|backup)[ _]phrase|mnemonic){_TOLD}
    (?P<secret>[a-z]{{3,8}}(?:[ ][a-z]{{3,8}}){{11,23}})\b"""

# Each has a keyword, a verbose pattern, and a test of the value that the pattern finds.
_PLACES: tuple[tuple[str, str, Callable[[str], bool]], ...] = (
    ("private key", f"(?P<secret>{_PRIVATE_KEY})", bool),
    ("://", _IN_URL, _is_not_stand_in),
    ("hooks.slack.com", r"hooks\.slack\.com/\w++/\w++/\w++/(?P<secret>[\w/-]{20,})", bool),
    ("/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d++/(?P<secret>[\w-]{20,})", bool),
    ("bearer ", r"[Bb]earer[ ](?P<secret>[\w.~+/-]{15,}[\w+/-]=*)", looks_random),
    ("authorization", _AUTHORIZATION, _is_header_credential),
    ("authorization: ", _ANY_SCHEME, looks_random),
    ("digest ", r"""response="(?P<secret>[0-9a-f]{32,64})\"""", bool),
    *(
        (command, command.replace(" ", "[ ]") + _ARGUMENTS + option + VALUE, _is_literal)
        for command, option in _OPTIONS.items()
    ),
    ("http -a", rf"http[ ]-a[ ]{_USER}:{_REST_OF_WORD}", _is_literal),
    ("@", r"://(?P<secret>[\w-]{20,256}+)@\w", looks_random),
    ("pwd={", r"(?i:pwd)=\{(?P<secret>[^\n]{4,128}?)\};", looks_like_password),
    ("sshpass", rf"sshpass[ ]-p[ ]?{VALUE}", _is_literal),
    ("curl", _CURL, _is_literal),
    ("smbclient", rf"smbclient{_ARGUMENTS}-U[ ]?{_USER}%{_REST_OF_WORD}", _is_literal),
    ("chpasswd", _CHPASSWD, _is_literal),
    ("securestring", rf"(?i:ConvertTo-SecureString[ ](?:-String[ ])?){_QUOTED}", _is_literal),
    ("identified ", rf"(?i:identified[ ](?:with[ ]\w{{1,40}}[ ])?by[ ]){_QUOTED}", _is_literal),
    ("auth", rf"[Aa]uth(?:[ ]?=[ ]?)?\([\"'][^,()\n]{{1,64}},[ ]?{_QUOTED}", _is_literal),
    (".login(", rf"\.login\([^,()\n]{{1,64}},[ ]?{_QUOTED}", _is_literal),
    ("wifi.begin(", rf"WiFi\.begin\([^,()\n]{{1,64}},[ ]?{_QUOTED}", _is_literal),
    ("wifi:", r"WIFI:(?:\w:[^;\n]{0,64};){0,3}?P:(?P<secret>[^;\n]{1,64});", _is_literal),
    ("net user ", rf"net[ ]user[ ]\S{{1,64}}+[ ]{VALUE}", looks_like_password),
    ("@tcp(", r"\w:(?P<secret>[^\s:@]{1,128}+)@tcp\(", _is_not_stand_in),
    ("app password", rf"(?i:app[ ]password){_TOLD}(?P<secret>{_APP_PASSWORD})", _is_not_words),
    *((word, _RECOVERY_PHRASE, _is_not_sentence) for word in ("phrase", "mnemonic")),
    *((word, _BITLOCKER, bool) for word in ("recovery", "bitlocker")),
    (" secret ", _IN_ROUTER, looks_like_password),
    ("fernet(", rf"Fernet\(b?{_QUOTED}", looks_random),
    ("option key ", rf"option[ ]key[ ]{_QUOTED}", _is_literal),  # OpenWrt
    ("key content", rf"Key[ ]Content[ ]{{1,40}}:[ ]{VALUE}", _is_literal),  # Windows' netsh
    *((command, _PIPED, _is_literal) for command in ("echo ", "printf ")),
    ("static key", r"Static[ ]key[ ]V1-----\s++(?P<secret>(?:\s?[0-9a-f]{32}\r?)++)", bool),
    *((word, _USER_AND_PASSWORD, looks_like_password) for word in _LOGIN_WORDS),
    *((word, _USER_THEN_PASSWORD, _is_unlike_name) for word in (" -u ", "u: ", "/user:")),
    ("@", _AFTER_ADDRESS, _is_unlike_name),
    *((word, _ORACLE, looks_like_password) for word in ("sqlplus", "thin:")),
    ("://", _IN_URL_WITH_SLASH, looks_like_password),
    *((words, _LOGGED_IN_WITH, _is_strong) for words in ("in with ", "in as ", "protected with")),
    (" login ", rf"(?m:^|\$[ ])[a-z-]{{2,20}}[ ]login[ ](?=[\w.-]{{32}}){VALUE}", looks_random),
    ("_auth=", rf"_AUTH={_USER}[:/]{_REST_OF_WORD}", looks_like_password),
    *((port, _PGPASS, looks_like_password) for port in (":543", ":*:")),
    ("twilio", r"""AC[0-9a-f]{32}["'],\s{0,40}+["'](?P<secret>[0-9a-f]{32})""", bool),
    ("jwt.", rf"jwt\.(?:sign|verify|encode)\([^,()\n]{{1,64}},[ ]?{_QUOTED}", looks_like_password),
    ("identified by ", r"IDENTIFIED[ ]BY[ ](?P<secret>[\w#$]{6,128}+)", looks_like_password),
    ("snmp-server", rf"snmp-server[ ]community[ ]{VALUE}", looks_like_password),
    ("keymaterial", r"<keyMaterial>(?P<secret>[^<\n]{8,256})</", _is_literal),
    ("credential(", rf"Credential\([^,()\n]{{1,64}},[ ]?{_QUOTED}[ ]?\)", _is_not_stand_in),
    ("akia", _AFTER_AWS_ID, looks_random),
    ("code=", r"/api/[\w/-]{1,100}+\?code=(?P<secret>[\w/+%=-]{40,}+)", looks_random),
    (" code", _RECOVERY_CODES, bool),
    ("private-lines", r"Private-Lines:[ ]\d++\s++(?P<secret>(?:[\w+/=]{8,}+\s*+)++)", bool),
    ('"kty"', r"""\"(?:k|d|p|q|dp|dq|qi)":[ ]?"(?P<secret>[\w-]{22,}+)""", is_surely_key),
)
_FINDER = KeywordFinder(keyword for keyword, _, _ in _PLACES)
_COOKIES = r"""(?i:cookie["']?:[ ]?["']?|(?:--cookie|[ ]-b)[ =]["']?)(?P<pairs>[^\n"']++)"""
_COOKIE = r"(?<![\w.-])(?!_g)[\w.-]{1,64}+=(?P<secret>[^\s;]++)"


def _span(found: re.Match[str]) -> Span:
    return found.span("secret") if "secret" in found.re.groupindex else span_of(found)


def _in_cookies(text: str) -> Iterator[Span]:
    for header in pattern(_COOKIES).finditer(text):
        for cookie in pattern(_COOKIE).finditer(text, *header.span("pairs")):
            if looks_random(cookie["secret"]) and not is_stand_in(cookie["secret"]):
                yield cookie.span("secret")


def find(text: str, lowered: str) -> Iterator[Span]:
    present = _FINDER.within(lowered)
    for keyword, source, is_credential in _PLACES if present else ():
        if keyword in present:
            for start, end in map(_span, pattern("(?x)" + source).finditer(text)):
                if is_credential(text[start:end]):
                    yield start, end
    if "cookie" in lowered or " -b " in lowered:
        yield from _in_cookies(text)
