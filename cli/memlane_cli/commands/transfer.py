"""Commands that bring history in and take it out."""

from pathlib import Path

import typer

from memlane_cli.options import Json, Space

app = typer.Typer()


@app.command("import")
def import_(path: Path, space: Space = None, as_json: Json = False) -> None:
    """Bring in JSON Lines of turns."""
    from memlane_cli import output, session
    from memlane_cli.importing.run import import_path

    report = session.run_slowly(space, lambda memlane: import_path(memlane, path))
    output.show(report, as_json, lambda report: print(f"Published {report.turns} turns."))
