"""The entry point. Everything heavy is imported by the command that needs it."""

import sys


def main() -> None:
    from memlane.errors import MemlaneError
    from memlane_cli.commands import application

    try:
        application()(prog_name="memlane")
    except MemlaneError as error:
        sys.exit(f"memlane: {error}")
