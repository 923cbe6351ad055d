"""What the worker asks of the child process that does a run."""

from datetime import datetime

from memlane_schemas.base import Model
from memlane_schemas.sleep import Task


class RunRequest(Model):
    space: str
    task: Task = "sleep"
    dry_run: bool = False
    now: datetime | None = None
    slot: datetime | None = None
    """When the job that started the run was due."""
    parked: str | None = None
