"""What the worker and the child process that does a run say to each other, a JSON line each."""

from datetime import datetime

from memlane_schemas.base import Model
from memlane_schemas.sleep import Slept, Task


class RunRequest(Model):
    space: str
    task: Task = "sleep"
    dry_run: bool = False
    now: datetime | None = None
    slot: datetime | None = None
    """Of the job that started it."""
    parked: str | None = None


class Word(Model):
    """One of: progress, the result, or the code and message of a failure."""

    step: tuple[str, int, int] | None = None
    result: Slept | None = None
    failure: tuple[int, str] | None = None
