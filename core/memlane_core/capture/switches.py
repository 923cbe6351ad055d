"""The owner's settings for coding agents. They are read without pydantic, which is slow to load."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from memlane.errors import InvalidRequest
from memlane.home import Home
from memlane_schemas import limits

_MODES = ("on", "read", "off")


class Switches(NamedTuple):
    mode: str
    excluded: list[Path]
    budget: int | None

    def leave_out(self, directory: str) -> bool:
        if not directory or not self.excluded:
            return False
        folder = Path(os.path.realpath(directory))
        return any(
            each.match(str(pattern))
            for each in (folder, *folder.parents)
            for pattern in self.excluded
        )


def _settings(home: Home) -> dict[str, str]:
    written: dict[str, str | None] = {}
    file = home.settings_file
    if file.exists() and b"MEMLANE_HOOK" in file.read_bytes().upper():
        from dotenv import dotenv_values

        written = dotenv_values(file, encoding="utf-8-sig")
    given = (*written.items(), *os.environ.items())
    return {name.upper(): value.strip() for name, value in given if value}


def _pattern(written: str) -> Path:
    """An absolute path has its links resolved. Any other matches a folder of that name anywhere."""
    path = Path(os.path.expanduser(os.path.expandvars(written)))
    return path.resolve() if path.is_absolute() else path


def load(home: Home) -> Switches:
    """A value that cannot be understood is refused, since the owner may have meant `off`."""
    settings = _settings(home)
    if (mode := settings.get("MEMLANE_HOOK", "on").lower()) not in _MODES:
        raise InvalidRequest("MEMLANE_HOOK must be on, read or off.")
    budget = settings.get("MEMLANE_HOOK_BUDGET", "")
    if budget and not (budget.isdecimal() and int(budget) <= limits.CONTEXT_TOKENS):
        raise InvalidRequest("MEMLANE_HOOK_BUDGET must be a number of tokens.")
    folders = re.split(f"[,{os.pathsep}]", settings.get("MEMLANE_HOOK_EXCLUDE", ""))
    excluded = [_pattern(folder.strip()) for folder in folders if folder.strip(" .")]
    return Switches(mode, excluded, int(budget) if budget else None)
