"""The command that sets up a language model."""

from typing import Annotated

import typer

from memlane_cli.options import Json

app = typer.Typer()


@app.command()
def model(
    name: Annotated[
        str | None,
        typer.Argument(help="A local model, a provider such as `anthropic`, or a litellm name."),
    ] = None,
    api_base: Annotated[
        str | None, typer.Option(help="The address of an OpenAI-compatible server.")
    ] = None,
    key: Annotated[
        bool, typer.Option("--key", help="Ask for a new key, or read it from a pipe.")
    ] = False,
    only_try: Annotated[
        bool, typer.Option("--try", help="Make the trial call, and save nothing.")
    ] = False,
    trial: Annotated[bool, typer.Option(help="Save only if a trial call succeeds.")] = True,
    off: Annotated[bool, typer.Option("--off", help="Use no model.")] = False,
    as_json: Json = False,
) -> None:
    """List the language models on offer, or try one, save it and start using it."""
    import asyncio

    from memlane_cli import model_setup
    from memlane_schemas.models import SetModel

    asked = SetModel(model=name or None, api_base=api_base or None, off=off, trial=trial)
    asyncio.run(model_setup.run(asked, new_key=key, only_try=only_try, as_json=as_json))
