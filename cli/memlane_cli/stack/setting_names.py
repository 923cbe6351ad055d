"""Refuses misspelt names in settings.env.

No worker can, because each ignores the others' settings.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module

from dotenv import dotenv_values

from memlane.errors import InvalidRequest
from memlane.home import Home
from memlane_cli.stack import workers
from memlane_core.config.address import Address
from memlane_core.config.settings import Settings

_PREFIX = "MEMLANE_"
# These are read only from the environment, which a shell may fill from the same file.
_OF_CLIENTS = ("home", "space", "hook", "hook_budget", "hook_exclude", "hook_key", "hook_url")


def _variables(fields: Iterable[str]) -> set[str]:
    return {_PREFIX + field.upper() for field in fields}


def worker_settings() -> set[str]:
    """Return the name of every variable that a worker reads."""
    for worker in workers.NAMES:
        import_module(f"memlane_{worker}.settings")
    kinds: list[type[Settings]] = [Address, *Settings.__subclasses__()]
    return _variables(name for kind in kinds for name in kind.model_fields)


def check_names(home: Home) -> None:
    written = map(str.upper, dotenv_values(home.settings_file, encoding="utf-8-sig"))
    given = {name for name in written if name.startswith(_PREFIX)}
    # The workers' own settings are slow to import, and most homes use none of them.
    if given <= _variables(Settings.model_fields):
        return
    known = worker_settings() | _variables(_OF_CLIENTS)
    if unknown := min(given - known, default=None):
        endings = [name.removeprefix(_PREFIX) for name in known]
        near = get_close_matches(unknown.removeprefix(_PREFIX), endings, 1)
        hint = f" Is it {_PREFIX}{near[0]}?" if near else ""
        raise InvalidRequest(f"{home.settings_file}: there is no setting {unknown}.{hint}")
