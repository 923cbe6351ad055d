"""Commands that ask a space."""

from typing import Annotated

import typer

from memlane_cli.options import Json, KnownAt, Limit, Project, Space, ValidAt

app = typer.Typer()
Now = Annotated[str | None, typer.Option(help="Read relative dates as of this time.")]
Zone = Annotated[
    str | None, typer.Option(help="For dates, as in Europe/Oslo. Default: the space's.")
]


@app.command()
def recall(
    query: str,
    space: Space = None,
    limit: Limit = 10,
    types: Annotated[list[str] | None, typer.Option("--type", help="turn or memory.")] = None,
    project: Project = None,
    kind: Annotated[str | None, typer.Option(help="Only memories of this kind.")] = None,
    topic: Annotated[str | None, typer.Option(help="Only memories on this topic.")] = None,
    valid_at: ValidAt = None,
    known_at: KnownAt = None,
    now: Now = None,
    timezone: Zone = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show why each ranked.")] = False,
    as_json: Json = False,
) -> None:
    """Search turns and memories by meaning and keyword."""
    from memlane_cli.render import hits, output
    from memlane_cli.session import given, moment, run

    fields = given(
        types=types,
        project=project,
        kind=kind,
        topic=topic,
        valid_at=moment(valid_at, "--valid-at"),
        known_at=moment(known_at, "--known-at"),
        now=moment(now, "--now"),
        timezone=timezone,
    )
    found = run(
        space, lambda memlane: memlane.recall(query, limit=limit, explain=explain, **fields)
    )
    output.show(found, as_json, hits.describe)


@app.command()
def context(
    query: str,
    space: Space = None,
    budget: Annotated[int | None, typer.Option(help="In tokens.  [default: 2000]")] = None,
    thread: Annotated[str | None, typer.Option(help="Add this thread's recent turns.")] = None,
    project: Project = None,
    now: Now = None,
    timezone: Zone = None,
    as_json: Json = False,
) -> None:
    """Print what bears on a message, ready for a prompt."""
    from memlane_cli.render import output
    from memlane_cli.session import given, moment, run

    fields = given(
        budget=budget, thread=thread, project=project, now=moment(now, "--now"), timezone=timezone
    )
    found = run(space, lambda memlane: memlane.context(query, **fields))
    output.show(found, as_json, lambda found: output.say(found.text))
