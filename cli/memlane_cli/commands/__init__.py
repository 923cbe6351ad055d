"""Each module here holds related commands in its `app`, and imports little at its top."""

from importlib import import_module
from typing import Annotated

import typer

from memlane_schemas import VERSION

# In the order of `--help`.
_MODULES = """demo stack status open recall memories links blocks threads review transfer erase
    agents key chat sleep jobs projections""".split()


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

    for module in _MODULES:
        app.add_typer(import_module(f"{__name__}.{module}").app)
    return app
