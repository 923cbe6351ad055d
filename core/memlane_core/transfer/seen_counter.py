"""Counting how often each thing has been seen, in bounded memory."""

import sqlite3

_CACHE_KILOBYTES = 48_000


class SeenCounter:
    """Counts 64-bit hashes in a temporary database, since there may be too many for memory."""

    def __init__(self) -> None:
        self._counts = sqlite3.connect("")
        self._counts.executescript(
            f"""PRAGMA journal_mode = OFF; PRAGMA cache_size = -{_CACHE_KILOBYTES};
                CREATE TABLE seen (key INTEGER PRIMARY KEY, count INTEGER)"""
        )

    def count(self, *thing: object) -> int:
        """Count the thing, and return how often it has now been seen."""
        key, execute = (hash(thing),), self._counts.execute
        if execute("INSERT OR IGNORE INTO seen VALUES (?, 1)", key).rowcount:
            return 1
        execute("UPDATE seen SET count = count + 1 WHERE key = ?", key)
        return int(execute("SELECT count FROM seen WHERE key = ?", key).fetchone()[0])

    def close(self) -> None:
        self._counts.close()
