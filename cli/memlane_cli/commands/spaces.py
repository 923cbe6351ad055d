"""The command that lists spaces and users."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from memlane_cli import session
from memlane_cli.options import Json
from memlane_cli.render import output
from memlane_core.base.batches import pages

if TYPE_CHECKING:
    from memlane import Memlane
    from memlane_schemas.spaces import SpaceSummary

app = typer.Typer()


@app.command()
def spaces(
    users: Annotated[bool, typer.Option("--users", help="Only the spaces of users.")] = False,
    as_json: Json = False,
) -> None:
    """List every space, with the user whose it is."""
    from memlane_schemas import limits, subjects

    async def every_page(memlane: "Memlane") -> list["SpaceSummary"]:
        listing = pages(memlane.list_spaces, users=users, limit=limits.PAGE)
        return [space async for page in listing for space in page.spaces]

    found = session.run(subjects.ALL, every_page)
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in found], ensure_ascii=False))
        return
    rows = ((s.space, s.user, s.turns, s.memories, s.last_at) for s in found)
    output.table(("Space", "User", "Turns", "Memories", "Last turn"), rows, empty="No spaces.")
