"""Importing an uploaded export, by the same command that a terminal would run."""

import asyncio
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from memlane.errors import InvalidRequest, TooLarge
from memlane_schemas import subjects

UPLOAD_BYTES = 8 << 30
_NAME_BYTES = 255
_ONE_AT_A_TIME = asyncio.Lock()
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

uploads = APIRouter()


def _file_name(name: str) -> str:
    plain = name not in ("", ".", "..") and "/" not in name and "\0" not in name
    if not plain or len(name.encode()) > _NAME_BYTES:
        raise InvalidRequest("name: must be a file's name, without a folder")
    return name


def _check_size(size: int) -> None:
    if size > UPLOAD_BYTES:
        raise TooLarge(f"An upload is limited to {UPLOAD_BYTES >> 30} GiB. Use `memlane import`.")


async def _save(chunks: AsyncIterator[bytes], path: Path) -> None:
    try:
        with path.open("wb") as file:
            async for chunk in chunks:
                _check_size(file.tell() + len(chunk))
                await asyncio.to_thread(file.write, chunk)
    except OSError as error:
        raise TooLarge(f"The upload could not be stored: {error.strerror}.") from error


async def _run_import(path: Path, space: str) -> bytes:
    """A child process keeps the importers' libraries and memory out of the gateway."""
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "memlane_cli", "import", path, f"--space={space}", "--json"),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        report, complaint = await child.communicate()
    finally:
        if child.returncode is None:
            child.kill()
    if child.returncode:
        said = complaint.decode(errors="replace").replace(f"{path.parent}/", "")
        raise InvalidRequest(said.rpartition("memlane: ")[2].strip() or "The import was stopped.")
    return report


@uploads.post(
    "/v1/spaces/{space}/import",
    summary="Import an export, sent as the body. Gives the report of `memlane import`.",
    openapi_extra={"requestBody": {"required": True, "content": _BINARY}},
)
async def import_upload(
    space: str, name: Annotated[str, Query(description="The file's name.")], request: Request
) -> Response:
    if not subjects.is_space(space):
        raise InvalidRequest(f"space: must match {subjects.SPACE_PATTERN}")
    _check_size(int(request.headers.get("content-length", 0)))
    with tempfile.TemporaryDirectory(prefix="memlane-upload-") as folder:
        path = Path(folder, _file_name(name))
        await _save(request.stream(), path)
        async with _ONE_AT_A_TIME:
            return Response(await _run_import(path, space), media_type="application/json")
