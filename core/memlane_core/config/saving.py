"""Changing a home's settings.env, and telling its supervisor that the model has changed."""

import io
import time
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream
from filelock import FileLock, Timeout

from memlane.errors import InvalidRequest
from memlane.home import Home, write_private

# The reply to the request that changed the model must get out before its workers restart.
_REPLY_SECONDS = 1


def _line(name: str, value: str) -> str:
    if not value.isprintable() or "${" in value:  # dotenv would expand the latter.
        raise InvalidRequest(f"{name} cannot hold a line break or ${{.")
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    return f"{name}='{escaped}'\n"


def save(home: Home, values: Mapping[str, str | None]) -> None:
    """Set these variables, or remove those that are None. The rest of the file stays as it is."""
    home.create()
    file = home.settings_file.resolve()
    text = file.read_text("utf-8-sig") if file.exists() else ""
    lines = parse_stream(io.StringIO(text))
    kept = "".join(line.original.string for line in lines if (line.key or "").upper() not in values)
    kept += "\n" if kept and not kept.endswith("\n") else ""
    added = (_line(name, value) for name, value in values.items() if value)
    write_private(file, kept + "".join(added))


def supervisor_lock(home: Home) -> Path:
    return home.run / "supervisor.lock"


def _notice(home: Home) -> Path:
    return home.run / "model-changed"


def announce_model(home: Home, *, in_use: bool) -> bool:
    """Have the supervisor restart the workers that use the model. False if there is none."""
    try:
        with FileLock(supervisor_lock(home), timeout=0):
            return False
    except Timeout:
        write_private(_notice(home), "on" if in_use else "off")
        return True


def is_announced(home: Home) -> bool:
    return _notice(home).exists()


def announced_model(home: Home) -> bool | None:
    """Return whether a model is now in use, or None if no change is due."""
    try:
        due = abs(time.time() - _notice(home).stat().st_mtime) > _REPLY_SECONDS
        return _notice(home).read_text() == "on" if due else None
    except FileNotFoundError:
        return None


def clear_announcement(home: Home) -> None:
    _notice(home).unlink(missing_ok=True)
