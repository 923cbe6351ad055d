"""Commands for analysts, and for replaying the log."""

import json
from typing import Annotated

import typer

from memlane_cli import session
from memlane_cli.options import AnySpace, Json
from memlane_cli.render import output
from memlane_schemas.subjects import ALL

app = typer.Typer()


@app.command()
def sql(
    query: str,
    space: AnySpace = None,
    seconds: Annotated[float, typer.Option(help="The time limit.")] = 30,
    as_json: Json = False,
) -> None:
    """Run one read-only SQL statement on the tables as they are now."""
    found = session.run_slowly(space or ALL, lambda memlane: memlane.sql(query, seconds=seconds))
    if as_json:
        output.say_json(json.dumps(found.rows, ensure_ascii=False))
    else:
        output.rows(found.columns, found.rows)


@app.command()
def snapshot(space: AnySpace = None, as_json: Json = False) -> None:
    """Print the path of a DuckDB file with the tables as they are now."""
    taken = session.run_slowly(space or ALL, lambda memlane: memlane.snapshot())
    output.show(taken, as_json, lambda taken: print(taken.path))


@app.command()
def rebuild(
    space: AnySpace = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="Also try again the events that stopped a worker.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Replay the log into new projections. Recall answers meanwhile."""
    done = session.run_slowly(space or ALL, lambda memlane: memlane.rebuild(retry=retry))
    output.show(
        done, as_json, lambda _: print(f"Replayed {done.turns} turns, to position {done.position}.")
    )
