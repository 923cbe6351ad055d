"""Commands that ask a space."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memlane.errors import InvalidRequest, NotFound
from memlane_cli import session
from memlane_cli.options import Also, Filter, Json, KnownAt, Limit, Project, Space, ValidAt
from memlane_cli.render import hits, output

if TYPE_CHECKING:
    from memlane import Memlane
    from memlane_schemas.base import Outcome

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
    filter: Filter = None,
    also: Also = None,
    valid_at: ValidAt = None,
    known_at: KnownAt = None,
    now: Now = None,
    timezone: Zone = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show why each ranked.")] = False,
    as_json: Json = False,
) -> None:
    """Search turns and memories by meaning and keyword."""
    from memlane_cli import quick_recall

    fields = session.given(
        query=query,
        limit=limit,
        explain=explain,
        types=types,
        filter=session.parsed(filter, "--filter"),
        also=also,
        project=project,
        kind=kind,
        topic=topic,
        valid_at=session.moment(valid_at, "--valid-at"),
        known_at=session.moment(known_at, "--known-at"),
        now=session.moment(now, "--now"),
        timezone=timezone,
    )
    if quick_recall.show(space, fields, as_json):
        return
    session.look_up(
        space,
        lambda memlane: memlane.recall(**fields),
        as_json,
        hits.describe,
        lambda found: found.hits,
    )


@app.command()
def context(
    query: str,
    space: Space = None,
    budget: Annotated[int | None, typer.Option(help="In tokens.  [default: 2000]")] = None,
    thread: Annotated[str | None, typer.Option(help="Add this thread's recent turns.")] = None,
    filter: Filter = None,
    also: Also = None,
    project: Project = None,
    now: Now = None,
    timezone: Zone = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why each line is there, and what was left out.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Print what bears on a message, ready for a prompt."""
    fields = session.given(
        filter=session.parsed(filter, "--filter"),
        also=also,
        budget=budget,
        thread=thread,
        project=project,
        now=session.moment(now, "--now"),
        timezone=timezone,
    )
    session.look_up(
        space,
        lambda memlane: memlane.context(query, explain=explain, **fields),
        as_json,
        hits.describe_context,
        lambda found: found.text,
    )


@app.command()
def profile(
    space: Space = None,
    budget: Annotated[int | None, typer.Option(help="In tokens.  [default: 8000]")] = None,
    project: Project = None,
    hidden: Annotated[bool, typer.Option("--hidden", help="Show what you have hidden.")] = False,
    now: Now = None,
    as_json: Json = False,
) -> None:
    """Show everything that is known about you, and where each thing was said."""
    fields = session.given(budget=budget, project=project, now=session.moment(now, "--now"))
    session.look_up(
        space,
        lambda memlane: memlane.profile(hidden=hidden, **fields),
        as_json,
        hits.describe_profile,
        lambda found: found.facets,
    )


@app.command()
def hide(
    words: Annotated[str, typer.Argument(help="The statement, or a part that only it has.")],
    space: Space = None,
    undo: Annotated[bool, typer.Option("--undo", help="Show it again.")] = False,
    as_json: Json = False,
) -> None:
    """Keep a statement out of your profile and out of every context. Nothing is erased."""
    from memlane_core.base.hashing import canonical_text
    from memlane_schemas.limits import CONTEXT_TOKENS

    known = session.run(space, lambda memlane: memlane.profile(budget=CONTEXT_TOKENS, hidden=undo))
    found = [
        entry
        for facet in known.facets
        for entry in facet.entries
        if entry.thread and canonical_text(words) in canonical_text(entry.text)
    ]
    if not found:
        listing = "memlane profile --hidden" if undo else "memlane profile"
        raise NotFound(f"No statement has these words. `{listing}` lists the statements.")
    if len(texts := {canonical_text(entry.text): entry.text for entry in found}) > 1:
        raise InvalidRequest("\n".join(["Several statements have these words:", *texts.values()]))
    for entry in found:
        fields = {"id": entry.id, "text": entry.text, "hidden": not undo}
        outcome = session.run(space, partial(_hide, entry.thread or "", fields))
    done = "Shown again" if undo else "Hidden"
    output.show(outcome, as_json, lambda _: output.say(f"{done}: {found[0].text}"))


async def _hide(thread: str, fields: dict[str, Any], memlane: "Memlane") -> "Outcome":
    return await memlane.hide_statement(thread, **fields)
