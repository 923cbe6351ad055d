"""Redaction's error rates on the held-out cases and on real code, and its speed."""

import re
import sysconfig
import time
import zlib
from pathlib import Path

from memlane.redaction import redact
from tests.support.credentials import cases

SEEDS = 20
MENTION = re.compile(r"(?i)pass|pwd|secret|token|key|auth|cookie|login")
AWKWARD = ["password=", 'password="', "pin is ", "token for a ", "密码", "eyJ-", "curl ", "a1_"]


def real_lines():
    """Lines that mention a credential, in the half of the installed files not used for tuning."""
    lines = set()
    for file in Path(sysconfig.get_path("purelib")).rglob("*"):
        is_text = file.suffix in (".py", ".md", ".yaml", ".yml", ".toml", ".rst", ".txt")
        if is_text and file.is_file() and zlib.crc32(str(file).encode()) % 2:
            text = file.read_text(errors="ignore")
            lines.update(x for x in text.splitlines() if len(x) < 300 and MENTION.search(x))
    return lines


def seconds(text, times=1):
    redact(text[:1000])
    started = time.process_time()
    for _ in range(times):
        redact(text)
    return (time.process_time() - started) / times


def main():
    for name, wrong in (("secrets", "missed"), ("lookalikes", "altered")):
        held = [case for seed in range(SEEDS) for case in cases(f"{name}-held-out", seed)]
        share = sum(not case.is_handled() for case in held) / len(held)
        print(f"Held-out {name}: {share:.1%} {wrong}, of {len(held) // SEEDS} with {SEEDS} seeds")
    lines = real_lines()
    print(f"Real lines: {sum(redact(line) != line for line in lines)} altered, of {len(lines)}")
    prose = (Path(__file__).parents[1] / "docs/sleep.md").read_text()
    print(f"1,000 characters of prose: {seconds(prose[:1000], 500) * 1e6:.0f} µs")
    for piece in AWKWARD:
        small, large = (seconds(piece * (size // len(piece.encode()))) for size in (10**5, 10**6))
        print(f"{piece!r} repeated: 100 kB {small:.2f} s, 1 MB {large:.2f} s")
    dense = "".join(f"pw {zlib.crc32(b'%d' % n):08x}Q " for n in range(10**6 // 13))
    print(f"A megabyte of nothing but labelled passwords: {seconds(dense):.2f} s")


if __name__ == "__main__":
    main()
