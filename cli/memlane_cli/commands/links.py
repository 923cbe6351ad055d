"""Commands for the graph."""

from typing import Annotated

import typer

from memlane_cli.options import Json, Limit, Project, Space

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
    from memlane_cli.session import change

    if remove:
        change(space, lambda memlane: memlane.unlink(source, target, relation), as_json, "Removed.")
    else:
        change(space, lambda memlane: memlane.link(source, target, relation), as_json, "Linked.")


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
    from memlane_cli.render import memories, output
    from memlane_cli.session import given, run

    fields = given(depth=depth, relation=relation, project=project, limit=limit)
    found = run(space, lambda memlane: memlane.neighbours(start, **fields))
    output.show(found, as_json, memories.describe_neighbours)
