"""Commands for the keys that HTTP callers present."""

import json
from typing import Annotated, Literal

import typer

from memlane_cli.keys import with_keys
from memlane_cli.options import Json
from memlane_cli.render import output

app = typer.Typer()
key = typer.Typer(no_args_is_help=True, help="Make, list and revoke keys for HTTP.")
app.add_typer(key, name="key")


@key.command()
def create(
    role: Annotated[Literal["owner", "agent"], typer.Option(help="What it may call.")] = "agent",
    space: Annotated[
        str | None,
        typer.Option(
            envvar="MEMLANE_SPACE",
            help="Its one space, or ALL.  [default: default; for an owner, all]",
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="Whose it is; their memories' author.")] = None,
    as_json: Json = False,
) -> None:
    """Print a new bearer key. It cannot be shown again."""
    from memlane_schemas.subjects import ALL, DEFAULT_SPACE

    if space is None and role == "agent":
        space = DEFAULT_SPACE
    secret, grant = with_keys(lambda keys: keys.create(role, None if space == ALL else space, name))
    print(json.dumps({"key": secret, **grant.model_dump(mode="json")}) if as_json else secret)


@key.command("list")
def list_keys(as_json: Json = False) -> None:
    """List keys and signed-in browsers."""
    grants = with_keys(lambda keys: keys.all())
    if as_json:
        print(json.dumps([grant.model_dump(mode="json") for grant in grants]))
        return
    rows = ((g.id, g.kind, g.role, g.space or "(all)", g.name, g.created_at) for g in grants)
    output.table(("Id", "Kind", "Role", "Space", "Name", "Made"), rows, empty="No keys.")


@key.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID", help="Or the key itself.")]) -> None:
    """Revoke a key, at once and at every gateway."""
    with_keys(lambda keys: keys.revoke(key_id))
    output.note("Revoked.")
