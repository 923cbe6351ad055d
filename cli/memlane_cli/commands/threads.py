"""Commands that read conversations."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memlane_cli import session
from memlane_cli.options import Cursor, Json, Limit, Project, Space
from memlane_cli.render import output

if TYPE_CHECKING:
    from memlane_schemas.turns import Threads

app = typer.Typer()


@app.command()
def threads(
    space: Space = None,
    project: Project = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    as_json: Json = False,
) -> None:
    """List threads, latest first."""

    def describe(page: "Threads") -> None:
        rows = (
            (t.thread, t.title or t.opening, t.project, t.turns, t.last_at) for t in page.threads
        )
        output.table(("Thread", "Title", "Project", "Turns", "Last"), rows, empty="No threads.")

    fields = session.given(project=project, limit=limit, cursor=cursor)
    found = session.look_up(
        space,
        lambda memlane: memlane.list_threads(**fields),
        as_json,
        describe,
        lambda page: page.threads,
    )
    output.more(found.next)


@app.command()
def thread(
    name: Annotated[str, typer.Argument(metavar="THREAD")],
    space: Space = None,
    around: Annotated[str | None, typer.Option(help="Centre the page on this turn.")] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    as_json: Json = False,
) -> None:
    """Read a thread."""
    fields = session.given(around=around, limit=limit, cursor=cursor)
    found = session.run(space, lambda memlane: memlane.read_thread(name, **fields))
    rows = ((t.id, t.at, t.speaker or t.role, t.text) for t in found.turns)
    output.show(found, as_json, lambda _: output.table(("Id", "When", "Who", "Text"), rows))
    output.more(found.next)


@app.command()
def mark(
    name: Annotated[str, typer.Argument(metavar="THREAD")],
    what: Annotated[Literal["fiction", "real", "auto"], typer.Argument()],
    space: Space = None,
    as_json: Json = False,
) -> None:
    """Say whether a thread is fiction. With `auto`, Memlane decides again."""
    fiction = None if what == "auto" else what == "fiction"
    # Reading the thread first refuses a mistyped name.
    session.run(space, lambda memlane: memlane.read_thread(name, limit=1))
    outcome = session.run(space, lambda memlane: memlane.mark_thread(name, fiction=fiction))
    output.show(outcome, as_json, lambda _: output.say(f"Marked {name} as {what}."))
