"""Made-up credentials, and texts that only look like them, for measuring redaction.

A language model wrote the lists, one case a line. In a line, a return sign is a line break,
white square brackets enclose the secret, and single angle quotes enclose a random part: a letter
of `ALPHABETS` and a length. Random parts come from a seed, so that no file here holds anything
that a secret scanner would report.
"""

import random
import re
import string
import uuid
from pathlib import Path
from typing import NamedTuple

from memlane.redaction import redact

_ALPHANUMERIC = string.ascii_letters + string.digits
ALPHABETS = {
    "a": _ALPHANUMERIC,
    "b": _ALPHANUMERIC + "+/",
    "B": string.ascii_uppercase + "234567",
    "d": string.digits,
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "l": string.ascii_lowercase + string.digits,
    "L": string.ascii_letters,
    "q": "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L",
    "u": string.ascii_uppercase + string.digits,
    "w": _ALPHANUMERIC + "_-",
}


class Case(NamedTuple):
    text: str
    secret: str | None

    def is_handled(self):
        """A secret is missed if any six characters of it in a row are left."""
        redacted = redact(self.text)
        if self.secret is None:
            return redacted == self.text
        around = self.text.replace(self.secret, " ")
        pieces = (self.secret[at : at + 6] for at in range(max(len(self.secret) - 5, 1)))
        return not any(piece in redacted and piece not in around for piece in pieces)


def case_of(line, seed=0):
    chance = random.Random(f"{seed}:{line}")

    def random_part(found):
        if found[1] == "uuid":
            return str(uuid.UUID(int=chance.getrandbits(128), version=4))
        return found[1] and "".join(chance.choices(ALPHABETS[found[1][0]], k=int(found[1][1:])))

    text = re.sub("‹(.*?)›", random_part, line).replace("⏎", "\n")
    secret = re.search("⟦(.*)⟧", text)
    return Case(re.sub("[⟦⟧]", "", text), secret and secret[1])


def cases(name, seed=0):
    """Read `secrets` or `lookalikes`, on which the rules are tuned, or their `-held-out` lists.

    Whoever changes a rule must not look at which held-out cases fail. To learn from them, move
    them to the other list and write new ones.
    """
    lines = (Path(__file__).parent / f"{name}.txt").read_text("utf-8").splitlines()
    return [case_of(line, seed) for line in lines]
