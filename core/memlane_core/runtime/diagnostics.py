"""How workers write their own log lines, which never hold conversation text."""

import os
import sys
from contextlib import suppress
from typing import TextIO, cast

import structlog


class _Stderr:
    """A full disk must not turn a line of diagnostics into a failure of its own."""

    def write(self, line: str) -> None:
        with suppress(OSError):
            os.write(2, line.encode(errors="backslashreplace"))

    def flush(self) -> None:
        pass


def configure(worker: str, log_format: str, log_level: str) -> None:
    renderer: structlog.typing.Processor = structlog.processors.JSONRenderer()
    if log_format == "console":
        # The default formatter prints local variables, and those hold what people said.
        renderer = structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        )
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(log_level),
        logger_factory=structlog.WriteLoggerFactory(cast(TextIO, _Stderr())),
        cache_logger_on_first_use=True,
    )
    structlog.contextvars.bind_contextvars(worker=worker)
