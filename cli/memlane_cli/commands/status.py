"""Commands that tell how Memlane is doing."""

import typer

from memlane_cli import session
from memlane_cli.fast_imports import import_nats
from memlane_cli.options import AnySpace, Json
from memlane_cli.render import output

app = typer.Typer()


@app.command()
def status(space: AnySpace = None, as_json: Json = False) -> None:
    """Show the workers, how far the projections have come, model use and parked work."""
    import_nats()
    from memlane_cli import status
    from memlane_schemas.subjects import ALL

    output.show(session.run(space or ALL, status.gather), as_json, status.describe)


@app.command()
def doctor(as_json: Json = False) -> None:
    """Check the stack, disk, embedder, model and connected programs, and say what to do."""
    import_nats()
    import asyncio

    from memlane.home import Home
    from memlane_cli.doctor.report import describe, examine

    output.show(report := asyncio.run(examine(Home.from_environment())), as_json, describe)
    raise typer.Exit(0 if report.ok else 1)
