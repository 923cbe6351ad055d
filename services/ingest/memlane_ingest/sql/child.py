"""The child process that runs read-only statements on snapshots."""

import decimal
import math
import sys
from typing import Any

import duckdb
import orjson
import pyarrow as pa

from memlane.errors import InvalidRequest, TooLarge
from memlane_core.runtime import child_process, platform
from memlane_ingest.sql import errors
from memlane_schemas.limits import SQL_RESULT_BYTES

# A PIVOT is a MULTI, since it first makes a temporary type. The file is read-only in any case.
_UNITS = ("months", "days", "seconds")
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN, duckdb.StatementType.MULTI)


def _open(job: dict[str, Any], memory_mb: int) -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "memory_limit": f"{memory_mb * 2 // 3}MB",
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


def _finite(value: object) -> object:
    """Spell out NaN and the infinities, which JSON would give as null."""
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    if isinstance(value, dict):
        return {name: _finite(each) for name, each in value.items()}
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _plain(value: object) -> object:
    if isinstance(value, decimal.Decimal):  # DuckDB gives a sum of integers as a decimal.
        whole = value == value.to_integral_value()
        return orjson.Fragment(str(int(value))) if whole else float(value)
    if isinstance(value, pa.MonthDayNano):
        parts = zip((value.months, value.days, value.nanoseconds / 1e9), _UNITS, strict=True)
        return " ".join(f"{size:.15g} {unit}" for size, unit in parts if size) or "0 seconds"
    return value.hex() if isinstance(value, bytes) else str(value)


def _distinct(names: list[str]) -> list[str]:
    """Make the column names distinct, because a row is an object and would lose a repeated one."""
    columns: list[str] = []
    for name in names:
        while name in columns:
            name += "_"
        columns.append(name)
    return columns


def _value(scalar: pa.Scalar) -> object:
    try:
        return scalar.as_py()
    except (OverflowError, ValueError):  # This is a time that Python cannot hold, such as infinity.
        alone = duckdb.from_arrow(pa.table({"value": pa.repeat(scalar, 1)}))
        return alone.project("value::VARCHAR").fetchall()[0][0]


def _values(column: pa.Array) -> list[object]:
    try:
        values = list(column.to_pylist())
    except (OverflowError, ValueError):
        values = list(map(_value, column))
    has_floats = any(name in str(column.type) for name in ("double", "float"))
    return list(map(_finite, values)) if has_floats else values


def _rows(connection: duckdb.DuckDBPyConnection, job: dict[str, Any]) -> dict[str, object]:
    statements = connection.extract_statements(job["query"])
    if len(statements) != 1 or statements[0].type not in _READING:
        raise InvalidRequest("query: must be a single read-only statement")
    reader = connection.execute(job["query"]).to_arrow_reader(2048)
    assert reader is not None
    columns, rows, size = _distinct(reader.schema.names), [], 0
    for batch in reader:
        for values in zip(*map(_values, batch.columns), strict=True):
            encoded = orjson.dumps(dict(zip(columns, values, strict=True)), default=_plain)
            rows.append(orjson.Fragment(encoded))
            size += len(encoded)
        if size > SQL_RESULT_BYTES:
            raise TooLarge(
                f"The result is past the limit of {SQL_RESULT_BYTES} bytes. "
                "Open a snapshot instead."
            )
    return {"columns": columns, "rows": rows}


def _answer(job: dict[str, Any], memory_mb: int) -> dict[str, object]:
    try:
        # The file is opened for each job, so that one query leaves nothing behind for the next.
        with _open(job, memory_mb) as connection:
            return _rows(connection, job)
    except (duckdb.Error, OSError, ValueError) as error:
        # For an error in the middle of a result, Arrow passes on only the text.
        if "execution time" in str(error) or isinstance(error, duckdb.InterruptException):
            raise errors.past_time_limit(job["seconds"]) from None
        if "Out of Memory" in str(error):
            raise errors.past_memory_limit(memory_mb) from None
        raise InvalidRequest(f"query: {error}") from None


def main() -> None:
    memory_mb = int(sys.argv[1])
    # DuckDB's own limit does not cover large strings.
    platform.limit_memory(memory_mb << 20)
    child_process.serve(lambda job, _: _answer(job, memory_mb))


if __name__ == "__main__":
    main()
