"""Erasure."""

from memlane_schemas.operation import Caller


class ErasureOperations(Caller):
    pass
