"""Recovers the members of a zip whose download was cut off, and which so lacks its index."""

import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO

_SIGNATURE = b"PK\x03\x04"
_LOCAL_HEADER = struct.Struct("<4s2xHH8xI4xHH")
_ENCRYPTED = 0x1
_LONGEST_DESCRIPTOR = 24
_CHUNK = 1 << 14


def _inflated(source: IO[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    while not inflater.eof and (packed := source.read(_CHUNK)):
        yield inflater.decompress(packed)
    source.seek(-len(inflater.unused_data), 1)


def _stored(source: IO[bytes], size: int) -> Iterator[bytes]:
    while size and (data := source.read(min(size, _CHUNK))):
        size -= len(data)
        yield data


def salvage(source: IO[bytes], into: IO[bytes], check_size: Callable[[int], None]) -> None:
    """Write a sound zip of what `source` holds. Its last member is as long as it has got."""
    source.seek(0)
    unpacked = 0
    with zipfile.ZipFile(into, "w") as archive:
        while len(header := source.read(_LOCAL_HEADER.size)) == _LOCAL_HEADER.size:
            signature, flags, method, size, name_size, extra_size = _LOCAL_HEADER.unpack(header)
            is_deflated = method == zipfile.ZIP_DEFLATED
            if signature != _SIGNATURE or flags & _ENCRYPTED or (method and not is_deflated):
                break
            name = source.read(name_size).decode(errors="replace") or "?"
            source.seek(extra_size, 1)
            with archive.open(name, "w", force_zip64=True) as member:
                for data in _inflated(source) if is_deflated else _stored(source, size):
                    check_size(unpacked := unpacked + len(data))
                    member.write(data)
            # A member that was written as a stream is followed by its sizes.
            end = source.tell()
            gap = source.read(_LONGEST_DESCRIPTOR + len(_SIGNATURE)).find(_SIGNATURE)
            source.seek(end + max(gap, 0))
        if not unpacked:
            raise zipfile.BadZipFile("nothing in it can be read")
