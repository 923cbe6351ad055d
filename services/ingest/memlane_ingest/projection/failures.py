"""Lists transient failures, such as a full disk, and describes them without quoting users."""

import duckdb
import nats.errors

from memlane.errors import MemlaneError
from memlane_ingest.projection.database import DatabaseUnusable

STORAGE_ERRORS = (DatabaseUnusable, duckdb.Error, OSError)
TRANSIENT_ERRORS = (*STORAGE_ERRORS, MemlaneError, nats.errors.Error)
# Other errors of DuckDB can quote a row.
_QUOTABLE = (
    MemlaneError,
    DatabaseUnusable,
    OSError,
    duckdb.IOException,
    duckdb.TransactionException,
)


def cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if "No space left on device" in str(error):
        return "the disk is full"
    return (isinstance(error, _QUOTABLE) and str(error)) or type(error).__name__
