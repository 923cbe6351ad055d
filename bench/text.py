"""Times every text function on a megabyte of each awkward shape, and fails if one is not linear.

Each shape is first timed at a sixteenth of the size. One that is already slow there, and plainly
linear, is left at that, unless it is the function's slowest or `--all` is given.

Functions are found by their signatures, so a new one is timed without being listed here.
"""

import argparse
import gc
import inspect
import pkgutil
import signal
import sys
import time
from datetime import date
from importlib import import_module

PACKAGES = ("memlane", "memlane_core", "memlane_recall", "memlane_consolidate", "memlane_assistant")
PACKAGES += ("memlane_ingest", "memlane_gateway")
TEXTS = {"text", "one", "other", "before", "after", "claim", "query", "sentence"}
OTHERS = {"today": date(2026, 3, 1), "budget": 10**6, "most": 2000, "role": "user"}
# What comes first, and what is then repeated.
SHAPES = {
    "prose": ("", "On 3 May I met Ada Okafor, and we didn't go to Oslo. "),
    "one word": ("", "a"),
    "capitals": ("", "Aa "),
    "digits": ("", "1"),
    "numbers": ("", "1.2,"),
    "spaces": ("a", " "),
    "line breaks": ("a", "\n"),
    "indented lines": ("", " \n\t"),
    "stops": ("", ". "),
    "dashes": ("", "-"),
    "compound": ("", "a-b_c/"),
    "open quotes": ('"', "\\\"'"),
    "open brackets": ("", "[(<{a"),
    "fences": ("", "```a\n`"),
    "markers": ("", "<memlane-context>"),
    "labels": ("", "password: "),
    "addresses": ("http://", "a:b@"),
    "key headers": ("", "-----BEGIN PRIVATE KEY-----\n"),
    "escapes": ("", "\x1b["),
    "combining marks": ("a", "\u0301\u0316"),
    "vowel signs": ("क", "ा्"),
    "signs that decompose": ("ཀ", "\u0f73\uff9e\u0f71"),
    "ligatures": ("", "\ufdfa"),
    "Chinese": ("", "北京"),
    "emoji": ("", "👩\u200d👧\ufe0f"),
}
_SMALLER = 16
# Linear is 16 and quadratic 256. Below the floor, caches and the clock decide the ratio.
_MOST_GROWTH = 60
_PLAINLY_LINEAR = 24
_FLOOR_SECONDS = 0.05
_LIMIT_SECONDS = 15


def functions():
    """Each function that needs nothing but texts, with the names of its arguments."""
    for package in map(import_module, PACKAGES):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if found.name.endswith("__main__"):
                continue
            for name, value in vars(import_module(found.name)).items():
                if inspect.isfunction(value) and value.__module__ == found.name and name[0] != "_":
                    given = inspect.signature(value).parameters.values()
                    needed = [each for each in given if each.default is each.empty]
                    texts = {p.name for p in needed if p.annotation in (str, "str")} & TEXTS
                    if texts and all(p.name in texts or p.name in OTHERS for p in needed):
                        yield f"{found.name}.{name}", value, [p.name for p in needed]


def shaped(shape, size):
    start, unit = SHAPES[shape]
    return start + unit * (size // len(unit.encode())) + "x"


def seconds(function, names, text):
    # Two texts differ at their ends, so that comparing them cannot stop at once.
    arguments = {name: OTHERS.get(name, text + "y" * n) for n, name in enumerate(names)}
    signal.setitimer(signal.ITIMER_PROF, _LIMIT_SECONDS)
    started = time.thread_time()
    try:
        if inspect.isgenerator(result := function(**arguments)):
            list(result)
    except TimeoutError:
        return float("inf")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.thread_time() - started


def _give_up(*_):
    raise TimeoutError


def measure(function, names, size, *, thorough):
    """Return the seconds for each shape at a sixteenth of the size, and at the whole size."""

    def at(shape, size):
        return seconds(function, names, shaped(shape, size))

    def is_settled(shape):
        if thorough or shape == slowest or small[shape] * _SMALLER < _FLOOR_SECONDS:
            return False
        return small[shape] < _PLAINLY_LINEAR * at(shape, size // _SMALLER**2)

    for shape in SHAPES:  # Patterns are compiled on first use.
        at(shape, 100)
    small = {shape: at(shape, size // _SMALLER) for shape in SHAPES}
    slowest = max(small, key=small.get)
    return small, {shape: at(shape, size) for shape in SHAPES if not is_settled(shape)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kilobytes", type=int, default=1023, help="just under a turn's limit")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the functions' names")
    parser.add_argument("--all", action="store_true", help="time every shape at the whole size")
    asked = parser.parse_args()
    signal.signal(signal.SIGPROF, _give_up)
    failures = []
    print("| Function | Slowest shape | CPU seconds |\n| --- | --- | --- |")
    for name, function, names in functions():
        if not any(part in name for part in asked.only):
            continue
        gc.freeze()  # or a collection over all that is imported would land on one shape
        small, large = measure(function, names, asked.kilobytes << 10, thorough=asked.all)
        for shape, taken in large.items():
            if taken >= max(_MOST_GROWTH * small[shape], _FLOOR_SECONDS):
                failures.append(f"{name} on {shape}: {small[shape]:.3f} s, then {taken:.3f} s")
        slowest = max(large, key=large.get)
        print(f"| `{name}` | {slowest} | {large[slowest]:.2f} |", flush=True)
    sys.exit("\n".join(["Not linear:", *failures]) if failures else 0)


if __name__ == "__main__":
    main()
