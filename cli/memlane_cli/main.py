"""The entry point. Everything heavy is imported by the command that needs it."""

import gc
import os
import sys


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
    from memlane.errors import MemlaneError
    from memlane_cli.commands import application, option_names
    from memlane_core.text.quoting import for_terminal

    try:
        application(*sys.argv[1:2])(prog_name="memlane")
    except MemlaneError as error:
        sys.exit(for_terminal(f"memlane: {error.sentence_with(option_names(sys.argv[1:]))}"))
    finally:
        # This spares the interpreter a last collection of everything that was imported.
        gc.freeze()
