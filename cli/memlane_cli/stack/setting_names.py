"""Refuses misspelt names in settings.env.

No worker can, because each ignores the others' settings.
"""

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
_OF_CLIENTS = ("home", "space", "hook_key", "hook_url")


def check_names(home: Home) -> None:
    written = map(str.upper, dotenv_values(home.settings_file, encoding="utf-8-sig"))
    if not (given := [name.removeprefix(_PREFIX) for name in written if name.startswith(_PREFIX)]):
        return
    for worker in workers.NAMES:
        import_module(f"memlane_{worker}.settings")
    kinds: list[type[Settings]] = [Address, *Settings.__subclasses__()]
    declared = (name for kind in kinds for name in kind.model_fields)
    known = {name.upper() for name in (*declared, *_OF_CLIENTS)}
    for name in given:
        if name not in known:
            hint = "".join(f" Is it {_PREFIX}{near}?" for near in get_close_matches(name, known, 1))
            raise InvalidRequest(
                f"{home.settings_file}: there is no setting {_PREFIX}{name}.{hint}"
            )
