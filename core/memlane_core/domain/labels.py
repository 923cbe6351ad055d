"""Hashes of tags and of metadata pairs, by which a filter finds rows without reading them."""

from collections.abc import Iterable

import orjson

from memlane_core.base.hashing import digest
from memlane_schemas.validation.metadata import Pairs


def label_hashes(tags: Iterable[str], metadata: Pairs) -> list[int]:
    """Return one hash for each tag and each pair. 1 equals 1.0, but neither "1" nor true."""
    hashes = [digest(f"#{tag.casefold()}") for tag in tags]
    for name, value in metadata.items():
        whole = isinstance(value, float) and value.is_integer()
        hashes.append(digest(ascii((name, int(value) if whole else value))))
    return hashes


def metadata_json(metadata: Pairs) -> str | None:
    """Return metadata as the tables store it."""
    return orjson.dumps(metadata).decode() if metadata else None
