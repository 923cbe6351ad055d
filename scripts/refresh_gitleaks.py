"""Write redaction's issuer formats from the rules of gitleaks.

    python scripts/refresh_gitleaks.py path/to/gitleaks.toml VERSION

The file is `config/gitleaks.toml` in a release of https://github.com/gitleaks/gitleaks.
"""

import json
import re
import sys
import tomllib
from pathlib import Path

TARGET = Path(__file__).parents[1] / "src/memlane/redaction/gitleaks.json"
# Identifiers and public keys are no secrets. Redaction has stricter rules of its own for labels,
# curl, private keys and Slack's webhooks, and Sourcegraph's rule takes every commit hash.
LEFT_OUT = re.compile(
    r"-(client|access|user-api)-id$|-pub(lic)?-|^generic-|^curl-|^private-key$|^slack-webhook"
    r"|^sourcegraph-"
)
# Python's engine backtracks, so only a bound keeps a search linear. Redaction takes the rest of
# a longer key anyway.
LONGEST_REPEAT = 4000
REPLACEMENTS = {
    r"[\w.-]{0,50}?": "",  # only widens what gitleaks reports
    r"""(?:[\x60'"\s;]|\\[nr]|$)""": "(?![A-Za-z0-9])",  # in prose, punctuation ends a key too
    r"""(?:^|[\\'"\x60\s>=:(,)])""": "",
    r"""(?:$|[\\'"\x60\s<),])""": "",
    "[[:alnum:]]": "[A-Za-z0-9]",
    r"\z": r"\Z",
}
PIECE = re.compile(r"\\.|\[(?:\\.|[^]\\])+\]|\(\?i\)|\{\d+,\}|.", re.DOTALL)


def translated(go_pattern: str) -> str:
    """The same pattern for Python, where a flag cannot be set in the middle of a group."""
    for old, new in REPLACEMENTS.items():
        go_pattern = go_pattern.replace(old, new)
    pieces, flags_open = [], [0]
    for piece in PIECE.findall(re.sub(r"^(\(\?i\))?\\b", r"\1", go_pattern)):
        if piece == "(?i)":
            piece = "(?i:"
            flags_open[-1] += 1
        elif piece == "(":
            flags_open.append(0)
        elif piece == ")":
            piece += ")" * flags_open.pop()
        elif piece in ("*", "+"):
            piece = f"{{{int(piece == '+')},{LONGEST_REPEAT}}}"
        elif piece.endswith(",}"):
            piece = f"{piece[:-1]}{LONGEST_REPEAT}}}"
        pieces.append(piece)
    return re.compile("(?:" + "".join(pieces) + ")" * flags_open[0] + ")").pattern


def prefix_of(go_pattern: str) -> str | None:
    """The fixed start of a format, if it is distinctive enough to know a key by."""
    found = re.match(r"(?:\(\?i\))?(?:\\b)?\(*((?:\w|-|\\\.){3,}(?:[_-]|\\\.))[(\[]", go_pattern)
    return found[1].replace("\\", "") if found and found[1] not in ("API-", "ico-") else None


def main(source: Path, version: str) -> None:
    rules = [
        rule
        for rule in tomllib.loads(source.read_text("utf-8"))["rules"]
        if "path" not in rule and not LEFT_OUT.search(rule["id"])
    ]
    credit = f"Derived from gitleaks {version}, by Zachary Rice and others; see gitleaks.LICENSE."
    prefixes = sorted({prefix for rule in rules if (prefix := prefix_of(rule["regex"]))})
    lines = (
        json.dumps({"id": r["id"], "keywords": r["keywords"], "pattern": translated(r["regex"])})
        for r in rules
    )
    head = f'{{"credit": {json.dumps(credit)},\n"prefixes": {json.dumps(prefixes)},\n"rules": [\n'
    TARGET.write_text(head + ",\n".join(lines) + "\n]}\n")
    print(f"Wrote {len(rules)} formats and {len(prefixes)} prefixes.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
