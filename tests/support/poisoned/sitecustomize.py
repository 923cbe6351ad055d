"""Gives a stack's workers faults that certain words set off, until the file `cured` exists."""

import os
import re
import signal
import sys

WORKERS = ("ingest", "recall")


def _poison(module, name, words):
    real = getattr(module, name)

    def poisoned(text, *more, **named):
        cured = os.path.exists(os.path.join(os.environ["MEMLANE_HOME"], "cured"))
        if sys.orig_argv[-1] in WORKERS and not cured:
            for word, harm in words.items():
                if word in text:
                    harm()
        return real(text, *more, **named)

    setattr(module, name, poisoned)


def _hang():
    re.match("(a+)+b", "a" * 99)


def _raise():
    raise ZeroDivisionError


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


# Workers are forked from the supervisor, unless something else started them.
if sys.orig_argv[-1] in WORKERS or "memlane_cli.stack.supervisor" in sys.orig_argv:
    from memlane import marker
    from memlane_core.index import search_columns
    from memlane_core.runtime import watchdog

    watchdog.EVENT_SECONDS = 1
    _poison(marker, "strip", {"zqhang": _hang, "zqraise": _raise})
    _poison(search_columns, "stored_terms", {"zqkill": _die})
