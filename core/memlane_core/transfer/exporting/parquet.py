"""The tables as Parquet: a folder with a file for each, or one file of turns and memories."""

from pathlib import Path

from duckdb import DuckDBPyConnection

_TOGETHER = """SELECT 'turn' AS type, * FROM turns
               UNION ALL BY NAME SELECT 'memory' AS type, * FROM memories"""


def write(tables: DuckDBPyConnection, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        tables.sql(_TOGETHER).write_parquet(str(path), compression="zstd")
        return
    path.mkdir()
    for (name,) in tables.execute("SHOW TABLES").fetchall():
        tables.sql(f'FROM "{name}"').write_parquet(
            str(path / f"{name}.parquet"), compression="zstd"
        )
