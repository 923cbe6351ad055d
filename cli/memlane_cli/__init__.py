"""The `memlane` command."""

import sys


def command_line(*arguments: str) -> list[str]:
    """Return a command that runs this installation of Memlane, even without the shell's PATH."""
    return [sys.executable, "-P", "-m", "memlane_cli", *arguments]
