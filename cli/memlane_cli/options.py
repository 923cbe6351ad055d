"""Options that many commands take."""

from typing import Annotated

import typer

Space = Annotated[
    str | None,
    typer.Option("--space", envvar="MEMLANE_SPACE", help="Whose memory.  [default: default]"),
]
AnySpace = Annotated[str | None, typer.Option("--space", help="Only this space.  [default: all]")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Project = Annotated[str | None, typer.Option("--project", help="A project's name.")]
Reason = Annotated[
    str | None, typer.Option("--reason", help="The reason, which is kept in the history.")
]
Filter = Annotated[
    str | None,
    typer.Option("--filter", metavar="JSON", help="""As in '{"metadata": {"order": 7}}'."""),
]
Also = Annotated[
    list[str] | None, typer.Option("--also", help="Read this space too. May be repeated.")
]
Limit = Annotated[int, typer.Option("--limit", "-n", help="At most this many.")]
Cursor = Annotated[str | None, typer.Option("--cursor", help="Continue from the page before.")]
ValidAt = Annotated[str | None, typer.Option("--valid-at", help="What was true at this time.")]
KnownAt = Annotated[str | None, typer.Option("--known-at", help="What was known at this time.")]
