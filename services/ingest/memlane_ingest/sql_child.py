"""One read-only statement on one snapshot: a job on stdin, rows or an error on stdout."""

import decimal
import math
import resource
import signal
import sys
from typing import Any

import duckdb
import orjson

# A PIVOT is a MULTI: it makes a temporary type of its values first. The file is read-only anyway.
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN, duckdb.StatementType.MULTI)


class Refused(Exception):
    def __init__(self, message: str, *, limit: bool = False) -> None:
        self.answer = {"error": message, "limit": limit}


def _open(job: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "memory_limit": f"{job['memory_mb'] * 2 // 3}MB",
        "threads": 2,
    }
    connection = duckdb.connect(job["path"], read_only=True, config=config)
    connection.execute(
        f"""SET TimeZone = 'UTC'; SET temp_directory = '';
            SET max_execution_time = {math.ceil(job["seconds"] * 1000)};
            SET python_enable_replacements = false; SET enable_external_access = false;
            SET lock_configuration = true"""
    )
    return connection


def _plain(value: object) -> object:
    if isinstance(value, decimal.Decimal):  # a sum of integers is one
        whole = value == value.to_integral_value()
        return orjson.Fragment(str(int(value))) if whole else float(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _distinct(names: list[str]) -> list[str]:
    """A row is an object, in which a repeated column name would lose a value."""
    columns: list[str] = []
    for name in names:
        while name in columns:
            name += "_"
        columns.append(name)
    return columns


def _rows(job: dict[str, Any]) -> dict[str, object]:
    connection = _open(job)
    statements = connection.extract_statements(job["query"])
    if len(statements) != 1 or statements[0].type not in _READING:
        raise Refused("query: give one statement, which only reads")
    reader = connection.execute(job["query"]).to_arrow_reader(2048)
    assert reader is not None
    columns, rows, size = _distinct(reader.schema.names), [], 0
    for batch in reader:
        for row in batch.rename_columns(columns).to_pylist():
            rows.append(orjson.Fragment(encoded := orjson.dumps(row, default=_plain)))
            size += len(encoded)
        if size > job["result_bytes"]:
            message = f"The result is past the limit of {job['result_bytes']} bytes."
            raise Refused(f"{message} Open a snapshot instead.", limit=True)
    return {"columns": columns, "rows": rows}


def _answer(job: dict[str, Any]) -> dict[str, object]:
    try:
        return _rows(job)
    except Refused as refusal:
        return refusal.answer
    except (duckdb.Error, OSError, ValueError, OverflowError) as error:
        # Arrow passes on an error that comes in mid-result as text alone.
        if "execution time" in str(error) or isinstance(error, duckdb.InterruptException):
            message = f"The query ran past its time limit of {job['seconds']:g} s."
        elif "Out of Memory" in str(error):
            message = f"The query ran past its memory limit of {job['memory_mb']} MB."
        else:
            return Refused(f"query: {error}").answer
        return Refused(message, limit=True).answer


def main() -> None:
    job = orjson.loads(sys.stdin.buffer.read())
    # DuckDB's own limit does not cover large strings.
    resource.setrlimit(resource.RLIMIT_DATA, (job["memory_mb"] << 20,) * 2)
    signal.alarm(math.ceil(job["seconds"]) + 10)  # in case the worker is gone
    sys.stdout.buffer.write(orjson.dumps(_answer(job)))


if __name__ == "__main__":
    main()
