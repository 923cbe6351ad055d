"""The assistant's actions."""

from memlane_schemas.operation import Caller


class ActionOperations(Caller):
    pass
