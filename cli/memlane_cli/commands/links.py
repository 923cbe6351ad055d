"""Commands for the graph."""

from typing import Annotated

import typer

from memlane_cli import session
from memlane_cli.options import Json, Limit, Project, Space
from memlane_cli.render import memories, output

app = typer.Typer()
End = Annotated[str, typer.Argument(help="A memory's id, or a person's or project's name.")]


@app.command()
def link(
    source: End,
    relation: Annotated[str, typer.Argument(help="Such as about, caused_by or depends_on.")],
    target: End,
    space: Space = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the link instead.")] = False,
    as_json: Json = False,
) -> None:
    """Link two memories."""
    ends = (source, target, relation)
    if remove:
        session.change(space, lambda memlane: memlane.unlink(*ends), as_json, "Removed.")
    else:
        session.change(space, lambda memlane: memlane.link(*ends), as_json, "Linked.")


@app.command()
def neighbours(
    start: End,
    space: Space = None,
    depth: Annotated[int, typer.Option(help="How many links to follow.")] = 1,
    relation: Annotated[str | None, typer.Option(help="Only links of this name.")] = None,
    project: Project = None,
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """Walk the links from a memory."""
    fields = session.given(depth=depth, relation=relation, project=project, limit=limit)
    found = session.run(space, lambda memlane: memlane.neighbours(start, **fields))
    output.show(found, as_json, memories.describe_neighbours)
