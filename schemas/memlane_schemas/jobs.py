"""Scheduled jobs."""

from memlane_schemas.operation import Caller


class JobOperations(Caller):
    pass
