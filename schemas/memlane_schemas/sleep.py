"""Sleep runs, and the use of models."""

from memlane_schemas.operation import Caller


class SleepOperations(Caller):
    pass
