"""Files that Memlane builds from a model once, and keeps in the user's cache."""

import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

from memlane_core.runtime import platform


def cached(name: str, build: Callable[[Path], None]) -> Path:
    """Return the folder of this name. If it is missing, `build` fills it first."""
    folder = platformdirs.user_cache_path("memlane", ensure_exists=True) / name
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            unfinished = Path(f"{folder}.part")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            build(unfinished)
            for path in unfinished.iterdir():
                with path.open("rb") as file:
                    platform.sync_to_disk(file.fileno())
            unfinished.rename(folder)
    return folder
