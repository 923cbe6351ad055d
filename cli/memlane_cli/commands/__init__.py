"""Each module here holds related commands in its `app`, and imports little at its top."""

import pkgutil
from importlib import import_module
from typing import Annotated

import typer

from memlane_schemas import VERSION


def _show_version(asked: bool) -> None:
    if asked:
        print(VERSION)
        raise typer.Exit


def application() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # plain help is several times quicker
        pretty_exceptions_enable=False,  # the pretty ones print local variables
    )

    @app.callback()
    def memlane(
        _: Annotated[
            bool, typer.Option("--version", callback=_show_version, help="Print the version.")
        ] = False,
    ) -> None:
        """Long-term memory for AI assistants, run by its owner. Start with `memlane demo`."""

    for module in pkgutil.iter_modules(__path__):
        app.add_typer(import_module(f"{__name__}.{module.name}").app)
    return app
