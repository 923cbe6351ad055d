"""The entry point. Everything heavy is imported by the command that needs it."""

import gc
import os
import sys


def _recalled_without_typer(arguments: list[str]) -> bool:
    """Answer `recall QUERY [--json]` if possible, without the time that typer takes to import."""
    match arguments:
        case ["recall", query, *rest] if rest in ([], ["--json"]) and not query.startswith("-"):
            from memlane_cli import quick_recall

            space = os.environ.get("MEMLANE_SPACE")
            try:
                return quick_recall.show(space, {"query": query}, as_json=bool(rest))
            except (BrokenPipeError, KeyboardInterrupt):  # Typer ends quietly on these, too.
                os._exit(1)
    return False


def _run_command() -> None:
    from memlane.errors import MemlaneError
    from memlane_cli.commands import application, option_names
    from memlane_core.text.quoting import for_terminal

    try:
        application(*sys.argv[1:2])(prog_name="memlane")
    except MemlaneError as error:
        sys.exit(for_terminal(f"memlane: {error.sentence_with(option_names(sys.argv[1:]))}"))


def main() -> None:
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        # The hook bypasses typer, which is slow to import and exits with 2 on a mistake.
        from memlane_cli.hook.main import options_of, run

        run(options_of(sys.argv[2:]))

    from memlane_core.runtime import platform

    if advice := platform.unsupported():
        sys.exit(advice)
    # Most of a command's time goes on imports, which make many objects and free none.
    gc.set_threshold(100_000)
    # Pydantic would search every installed package for plug-ins, and show them what it validates.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        if not _recalled_without_typer(sys.argv[1:]):
            _run_command()
    finally:
        # This spares the interpreter a last collection of everything that was imported.
        gc.freeze()
