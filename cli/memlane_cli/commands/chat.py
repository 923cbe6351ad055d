"""The command that talks with the assistant."""

from typing import Annotated

import typer

from memlane_cli.fast_imports import import_nats
from memlane_cli.options import Space

app = typer.Typer()


@app.command()
def chat(
    space: Space = None,
    thread: Annotated[str | None, typer.Option(help="This thread, instead of the latest.")] = None,
    new: Annotated[bool, typer.Option("--new", help="Start a new thread.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each answer as one line of JSON.")
    ] = False,
) -> None:
    """Talk with the assistant. From a pipe, each line is a message. /help lists the commands."""
    if new and thread:
        raise typer.BadParameter("Give either --new or --thread.")
    import_nats()
    from memlane_cli.chat import run

    raise typer.Exit(run(space, thread, new, as_json))
