"""The route that imports an uploaded export."""

import asyncio
import fcntl
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse

from memlane import spaces
from memlane.errors import InvalidRequest, MemlaneError, TooLarge, from_code
from memlane.home import Home
from memlane.requests import Progress
from memlane_core.transfer.in_child import import_in_child
from memlane_core.transfer.questions import Answers, NeedsAnswer
from memlane_gateway import tasks
from memlane_gateway.auth import Authenticator
from memlane_schemas import subjects
from memlane_schemas.validation.timezones import TimeZone

UPLOAD_BYTES = 8 << 30
_NAME_BYTES = 255
_PREFIX = "upload-"
_ONE_AT_A_TIME = asyncio.Lock()
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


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


async def _import(
    path: Path,
    space: str,
    answers: Answers,
    export_jobs: bool,
    timezone: str | None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    try:
        async with _ONE_AT_A_TIME:
            report = await import_in_child(
                space,
                path,
                export_jobs=export_jobs,
                answers=answers,
                timezone=timezone,
                progress=progress,
            )
    except MemlaneError as error:  # The caller knows the file by its name alone.
        raise _without_folder(error, path.parent) from error
    names = [name.removeprefix(f"{path.parent}/") for name in report["incomplete"]]
    return report | {"incomplete": names}


def _without_folder(error: MemlaneError, folder: Path) -> MemlaneError:
    if isinstance(error, NeedsAnswer):
        question = error.question
        return NeedsAnswer(replace(question, text=question.text.replace(f"{folder}/", "")))
    return from_code(error.code, str(error).replace(f"{folder}/", ""))


def _whole(report: dict[str, Any]) -> Response:
    """Reply with the report, or fail if the import was partial.

    A caller may look only at the reply's status.
    """
    if report["incomplete"]:
        raise InvalidRequest(
            f"Only part of {', '.join(report['incomplete'])} could be imported, because it is cut "
            "short or damaged. Importing a whole copy adds the rest."
        )
    return JSONResponse(report)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock a folder until the block or the process ends.

    Raises BlockingIOError if it is locked already.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def clear_abandoned(home: Home) -> None:
    """Delete the uploads that a killed gateway left behind, where erasure would not find them."""
    for folder in home.run.glob(f"{_PREFIX}*"):
        with suppress(OSError), _locked(folder):
            shutil.rmtree(folder)


def routes(auth: Authenticator, home: Home, running: tasks.Tasks) -> APIRouter:
    router = APIRouter(dependencies=[Depends(auth.require_owner)])

    @router.post(
        "/v1/spaces/{space}/import",
        summary="Import an export, sent as the body. Gives the report of `memlane import`.",
        openapi_extra={"requestBody": {"required": True, "content": _BINARY}},
    )
    async def import_upload(
        request: Request,
        space: str,
        name: Annotated[str, Query(description="The file's name.")],
        user: Annotated[str | None, Query(description="Whose data to take.")] = None,
        day_first: Annotated[bool | None, Query(description="How to read 03/04.")] = None,
        owner_name: Annotated[str | None, Query(description="Which speaker is you.")] = None,
        newer: Annotated[bool | None, Query(description="It is the newer copy.")] = None,
        timezone: Annotated[TimeZone | None, Query(description="For times that name none.")] = None,
        modified: Annotated[
            float | None,
            Query(ge=0, le=2**32, description="The file's time, in seconds since 1970."),
        ] = None,
    ) -> Response:
        spaces.checked(space)
        owns_host = (await auth.identify(request)).reaches(subjects.ALL)
        _check_size(int(request.headers.get("content-length", 0)))
        home.run.mkdir(parents=True, exist_ok=True)
        answers = Answers(user=user, day_first=day_first, owner_name=owner_name, newer=newer)
        with ExitStack() as held:
            folder = Path(held.enter_context(TemporaryDirectory(prefix=_PREFIX, dir=home.run)))
            held.enter_context(_locked(folder))
            # A note is known by its folder's name, so that must be the same each time.
            path = folder.resolve().joinpath("uploads", _file_name(name))
            path.parent.mkdir()
            await _save(request.stream(), path)
            if modified:  # It tells which of two files without dates is the newer one.
                os.utime(path, (modified, modified))
            if not tasks.is_wanted(request):
                return _whole(await _import(path, space, answers, owns_host, timezone))
            given = {code: answer for code, answer in answers.items() if answer is not None}
            task = tasks.Task(
                space, "import", {"name": name, "answers": given}, step="Waiting for its turn"
            )

            async def work() -> Any:
                with handed_over:
                    progress = partial(running.progress, task)
                    return await _import(path, space, answers, owns_host, timezone, progress)

            await running.start(task, work)
            handed_over = held.pop_all()  # The work begins only once this request yields.
            return tasks.accepted(task)

    return router
