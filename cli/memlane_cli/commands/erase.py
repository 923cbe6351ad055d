"""The command that removes something for good."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from memlane.errors import InvalidRequest, Unavailable
from memlane_cli import session
from memlane_cli.options import Json
from memlane_cli.render import output

if TYPE_CHECKING:
    from memlane import Memlane
    from memlane_schemas.erasure import Erasure, ErasurePreview

app = typer.Typer()
_PLURALS = {
    "turn": "turns",
    "title": "titles",
    "memory": "memories",
    "link": "links",
    "summary": "summaries",
    "block version": "block_versions",
    "proposal": "proposals",
    "job": "jobs",
}


def _in_words(erasure: "Erasure") -> str:
    counts = ((getattr(erasure, many), one, many) for one, many in _PLURALS.items())
    parts = [f"{n} {one if n == 1 else many.replace('_', ' ')}" for n, one, many in counts if n]
    messages = f"{erasure.messages} message{'' if erasure.messages == 1 else 's'} of the log"
    return f"{', '.join(parts)} (in {messages})" if parts else messages


def _describe(preview: "ErasurePreview") -> None:
    output.say(f"This would erase {_in_words(preview)}.")
    if preview.examples:
        examples = ((each.type, each.id, output.shorten(each.text)) for each in preview.examples)
        output.table(("Such as", "Id", "Text"), examples)


@app.command()
def erase(
    thread: Annotated[str | None, typer.Option(help="A thread.")] = None,
    turn: Annotated[str | None, typer.Option(metavar="ID", help="Only this turn of it.")] = None,
    memory: Annotated[str | None, typer.Option(metavar="ID", help="A memory.")] = None,
    before: Annotated[
        str | None, typer.Option(metavar="TIME", help="Every turn said before this.")
    ] = None,
    space: Annotated[
        str | None, typer.Option(help="Whose memory. Given alone: all of this space.")
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="ID", help="In place of --space: this user's space.")
    ] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Only show what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: Json = False,
) -> None:
    """Erase a turn, thread, memory or space for good, with all that was derived from it."""
    from memlane_schemas.subjects import user_space

    if user is not None:
        if space is not None or not user:
            raise InvalidRequest("--user needs a user's id, and cannot be used with --space.")
        space = user_space(user)
    # An empty value counts as given, so that an unset shell variable cannot widen what is erased.
    until = session.moment(before, "--before") or before
    target = session.given(thread=thread, turn=turn, memory=memory, before=until) or {
        "everything": True
    }
    if space == "" or ("everything" in target and space is None):
        raise InvalidRequest(
            "Name what to erase: --thread, --memory, or --space for a whole space."
        )
    space = space or os.environ.get("MEMLANE_SPACE")
    if preview or not yes:
        found = session.run_slowly(space, lambda memlane: memlane.preview_erasure(**target))
        output.show(found, as_json, _describe)
        if preview:
            return
        if not sys.stdin.isatty():
            raise InvalidRequest("Nothing was erased. Add --yes to go ahead.")
        typer.confirm("This cannot be undone. Erase?", abort=True, err=True)

    async def carry_out(memlane: "Memlane") -> "Erasure":
        try:
            return await memlane.erase(**target)
        except Unavailable as error:
            raise Unavailable(
                f"{error} An erasure that has begun finishes by itself; ask again to be sure."
            ) from error

    done = session.run_slowly(space, carry_out)
    words = f"Erased {_in_words(done)}." if done.messages else "It was erased already."
    output.show(done, as_json, lambda _: output.say(words))
