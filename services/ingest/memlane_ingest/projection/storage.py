"""File access to the storage that workers on several hosts share: a folder or an S3 bucket."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

_PARCEL_SECONDS = 3600


class Storage:
    def __init__(self, root: str, *, shared: bool) -> None:
        self.shared = shared
        """Whether the storage is outside the home, so that other workers may have other homes."""
        self._uri = root
        self._root = root.removeprefix("s3://")

    @cached_property
    def _files(self) -> Any:
        from pyarrow import fs

        if not self._uri.startswith("s3://"):
            return fs.LocalFileSystem()
        # These are the variables that LanceDB reads. Without a region, Arrow would ask Amazon for
        # one.
        given = os.environ.get
        return fs.S3FileSystem(
            endpoint_override=given("AWS_ENDPOINT") or given("AWS_ENDPOINT_URL"),
            region=given("AWS_REGION") or given("AWS_DEFAULT_REGION") or "us-east-1",
        )

    def _list(self, folder: str) -> list[Any]:
        from pyarrow import fs

        selector = fs.FileSelector(f"{self._root}/{folder}", allow_not_found=True)
        return list(self._files.get_file_info(selector))

    def read(self, uri: str) -> bytes:
        with self._files.open_input_stream(uri.removeprefix("s3://")) as file:
            return bytes(file.read())

    def write(self, uri: str, body: bytes) -> None:
        with self._files.open_output_stream(uri.removeprefix("s3://")) as file:
            file.write(body)

    async def drop_unused(self, space: str, in_use: Sequence[str]) -> None:
        """Delete the space's Lance tables for other embedding models and other keyword versions."""
        used = {uri.rpartition("/")[2] for uri in in_use}

        def drop() -> None:
            for folder in self._list("lance"):
                if folder.base_name not in used and not folder.is_file:
                    with suppress(FileNotFoundError):
                        self._files.delete_dir(f"{folder.path}/{space}.lance")

        await asyncio.to_thread(drop)

    def _copy(self, source: str, target: str, **ends: Any) -> None:
        from pyarrow import fs

        fs.copy_files(source, target, **ends)

    def send(self, file: Path, name: str) -> None:
        """Leave a file for another worker to `collect`."""
        self.discard(lambda parcel: time.time() - parcel.mtime.timestamp() > _PARCEL_SECONDS)
        self._files.create_dir(f"{self._root}/parcels")
        self._copy(str(file), f"{self._root}/parcels/{name}", destination_filesystem=self._files)

    def collect(self, name: str, file: Path) -> None:
        self._copy(f"{self._root}/parcels/{name}", str(file), source_filesystem=self._files)
        self._files.delete_file(f"{self._root}/parcels/{name}")

    def discard(self, unwanted: Callable[[Any], bool]) -> None:
        """Delete the files that were sent, never collected, and are `unwanted`."""
        for parcel in filter(unwanted, self._list("parcels")):
            with suppress(FileNotFoundError):
                self._files.delete_file(parcel.path)
