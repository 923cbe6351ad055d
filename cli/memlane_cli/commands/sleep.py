"""Commands for sleep."""

from typing import Annotated

import typer

from memlane_cli import session
from memlane_cli.options import Json, Limit, Space
from memlane_cli.render import output
from memlane_cli.render import sleep as render_sleep

app = typer.Typer()


@app.command()
def sleep(
    space: Space = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Preview: change nothing, and call no model.")
    ] = False,
    now: Annotated[str | None, typer.Option(help="Fade memories as of this time.")] = None,
    as_json: Json = False,
) -> None:
    """Consolidate now, and print what changed."""
    time = session.moment(now, "--now")
    slept = session.run_slowly(space, lambda memlane: memlane.sleep(dry_run=dry_run, now=time))
    output.show(slept, as_json, render_sleep.describe)


@app.command()
def retry(
    work: Annotated[str | None, typer.Argument(help="Its id in `status`.  [default: all]")] = None,
    space: Space = None,
    as_json: Json = False,
) -> None:
    """Give parked work to the model again."""
    slept = session.run_slowly(space, lambda memlane: memlane.retry_parked(work))
    output.show(slept, as_json, render_sleep.describe)


@app.command()
def sleeps(space: Space = None, limit: Limit = 20, as_json: Json = False) -> None:
    """List the reports of past sleeps."""
    found = session.run(space, lambda memlane: memlane.list_sleeps(limit=limit))
    output.show(found, as_json, render_sleep.list_reports)
