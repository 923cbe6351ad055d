"""Commands that bring history in and take it out."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from memlane_cli import fast_imports, session
from memlane_cli.options import AnySpace, Json, Space
from memlane_cli.render import output
from memlane_schemas.subjects import ALL

app = typer.Typer()
_WORTH_AN_ESTIMATE = 200


def _print_json(result: object) -> None:
    import orjson

    output.say_json(orjson.dumps(result).decode())


@app.command("import")
def import_(
    path: Annotated[Path, typer.Argument(help="A file, folder or zip, as it was downloaded.")],
    space: Space = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and write nothing.")] = False,
    user: Annotated[
        str | None, typer.Option(help="Of a file with several users: this one, or `all`.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(help="For times that name no zone.  [default: this machine's]")
    ] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2026.")
    ] = None,
    owner_name: Annotated[
        str | None, typer.Option(help="Your name in a chat between people, or `none`.")
    ] = None,
    newer: Annotated[
        bool | None,
        typer.Option("--newer/--older", help="How an MCP memory file compares with the last copy."),
    ] = None,
    export_jobs: Annotated[
        bool, typer.Option(help="Restore a backup's export jobs, which write to this machine.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Bring in conversations, notes, documents or a backup. Only what is new is added."""
    fast_imports.import_nats()
    from memlane_core.transfer.importing.run import ImportOptions, import_path

    zone = session.zone(timezone) if timezone else None
    options = ImportOptions(
        dry_run, space is None, user, zone, day_first, export_jobs, owner_name, newer
    )
    try:
        report = session.run_slowly(space, lambda memlane: import_path(memlane, path, options))
    except KeyboardInterrupt:
        output.note("Interrupted. The same command carries on from here.")
        raise typer.Exit(130) from None
    _print_json(report) if as_json else output.say(report.describe())
    if report.turns.imported >= _WORTH_AN_ESTIMATE:
        from memlane_cli.model_setup import note_reading_cost

        note_reading_cost(report.turns.imported)
    if report.turns.imported and not dry_run:
        from memlane_cli.status import advice_after_import

        for advice in session.run(space, advice_after_import):
            output.note(advice)
    report.check_complete()


@app.command()
def export(
    path: Annotated[Path, typer.Argument(help="The file or folder to make.")],
    space: AnySpace = None,
    form: Annotated[
        Literal["jsonl", "parquet", "markdown"] | None,
        typer.Option("--format", help="[default: by PATH's ending, else jsonl: the whole log]"),
    ] = None,
    keep: Annotated[
        int | None,
        typer.Option(min=1, help="Add a dated export to the folder PATH, and keep this many."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace any file at PATH.")] = False,
    as_json: Json = False,
) -> None:
    """Take everything out: a backup that `import` restores, Parquet, or Markdown."""
    fast_imports.import_nats()
    from memlane_core.transfer.exporting.run import export_path

    written = session.run_slowly(
        space or ALL,
        lambda memlane: export_path(memlane, path, form, keep=keep, force=force),
    )
    if as_json:
        _print_json(written)
    else:
        held = f"{written.turns} turns and {written.memories} memories"
        output.say(f"Wrote {held} to {written.path}.")
    if omission := written.omission():
        output.note(omission)
