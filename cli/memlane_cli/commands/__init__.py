"""Each module here holds related commands in its `app`, and imports little at its top."""

from importlib import import_module
from typing import Annotated, Any

import typer

from memlane_schemas import VERSION

# These are in the order of `--help`.
_MODULES = """demo stack status open recall memories links blocks threads review transfer erase
    spaces agents key model chat sleep jobs projections""".split()


def _show_version(asked: bool) -> None:
    if asked:
        print(VERSION)
        raise typer.Exit


def _names(group: typer.Typer) -> set[str | None]:
    commands = (
        each.name or (each.callback and each.callback.__name__)
        for each in group.registered_commands
    )
    return {*commands, *(each.name for each in group.registered_groups)}


def application(command: str = "") -> typer.Typer:
    """Build the application.

    Given a command's name, only its module is built, which is much quicker.
    """
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # Plain help is several times quicker.
        pretty_exceptions_enable=False,  # Pretty tracebacks print local variables.
    )

    @app.callback()
    def memlane(
        _: Annotated[
            bool, typer.Option("--version", callback=_show_version, help="Print the version.")
        ] = False,
    ) -> None:
        """Long-term memory for AI assistants, run by its owner. Start with `memlane demo`."""

    groups = []
    for module in _MODULES:
        groups.append(group := import_module(f"{__name__}.{module}").app)
        if command in _names(group):
            groups = [group]
            break
    for group in groups:
        app.add_typer(group)
    return app


def option_names(words: list[str]) -> dict[str, str]:
    """Map each parameter of the command that `words` name to how it is typed.

    Parameters are named after the fields of requests, so this translates the fields in an error.
    """
    command: Any = typer.main.get_command(application(*words[:1]))
    for word in words:
        command = getattr(command, "commands", {}).get(word, command)
    return {
        each.name: each.opts[0]
        if each.param_type_name == "option"
        else (each.metavar or each.name).strip("[]").upper()
        for each in command.params
    }
