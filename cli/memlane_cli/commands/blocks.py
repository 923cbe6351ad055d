"""Commands for blocks."""

from typing import Annotated

import typer

from memlane_cli import session
from memlane_cli.options import Cursor, Json, Limit, Space
from memlane_cli.render import output

app = typer.Typer()
block = typer.Typer(help="Read and edit the text that is always in context.", no_args_is_help=True)
app.add_typer(block, name="block")

Name = Annotated[str, typer.Argument(help="persona, human, state, ideas, or any other.")]
Version = Annotated[int | None, typer.Option(help="Fail unless the block is at this version.")]
Size = Annotated[int | None, typer.Option("--size", help="A new limit, in characters.")]


@block.command()
def show(
    name: Annotated[str | None, typer.Argument(help="Default: all.")] = None,
    space: Space = None,
    as_json: Json = False,
) -> None:
    """Print blocks."""
    found = session.run(space, lambda memlane: memlane.read_blocks(name))
    rows = ((b.name, b.version, f"{len(b.text)}/{b.limit}", b.text) for b in found.blocks)
    output.show(found, as_json, lambda _: output.table(("Block", "Version", "Size", "Text"), rows))


def _edit(space: str | None, as_json: bool, name: str, **fields: object) -> None:
    edit = session.given(**fields)
    session.change(
        space, lambda memlane: memlane.edit_block(name, **edit), as_json, f"Wrote {name}."
    )


@block.command()
def append(
    name: Name,
    text: str,
    space: Space = None,
    version: Version = None,
    limit: Size = None,
    as_json: Json = False,
) -> None:
    """Add a line to a block."""
    _edit(space, as_json, name, mode="append", text=text, version=version, limit=limit)


@block.command()
def replace(
    name: Name,
    old: str,
    new: str,
    space: Space = None,
    version: Version = None,
    as_json: Json = False,
) -> None:
    """Replace text that occurs once in a block."""
    _edit(space, as_json, name, mode="replace", old=old, text=new, version=version)


@block.command()
def rewrite(
    name: Name,
    text: str,
    space: Space = None,
    version: Version = None,
    limit: Size = None,
    as_json: Json = False,
) -> None:
    """Replace all of a block. If it already has text, give --version."""
    _edit(space, as_json, name, mode="rewrite", text=text, version=version, limit=limit)


@block.command()
def history(
    name: Name, space: Space = None, limit: Limit = 20, cursor: Cursor = None, as_json: Json = False
) -> None:
    """List a block's versions, latest first."""
    found = session.run(
        space, lambda memlane: memlane.block_history(name, limit=limit, cursor=cursor)
    )
    rows = ((b.version, b.recorded_at, b.author, b.text) for b in found.versions)
    headings = ("Version", "Written", "Author", "Text")
    output.show(found, as_json, lambda _: output.table(headings, rows, empty="Never written."))
    output.more(found.next)


@block.command()
def revert(
    name: Name, to_version: int, space: Space = None, version: Version = None, as_json: Json = False
) -> None:
    """Write an earlier version of a block again. To undo more than one, give --version."""
    done = f"{name} has the text of version {to_version} again."
    session.change(
        space,
        lambda memlane: memlane.revert_block(name, to_version, version=version),
        as_json,
        done,
    )
