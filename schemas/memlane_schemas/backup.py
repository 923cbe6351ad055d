"""Restoring an export."""

from memlane_schemas.operation import Caller


class BackupOperations(Caller):
    pass
