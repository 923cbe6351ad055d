"""Scheduled exports. The command line holds the formats, so this runs it."""

from asyncio.subprocess import PIPE
from datetime import datetime

from memlane.client import Memlane
from memlane.errors import MemlaneError
from memlane_consolidate.runner import child


async def export(memlane: Memlane, job_id: str, slot: datetime) -> None:
    for job in (await memlane.list_jobs(job_id)).jobs:  # none, if it was removed since
        if job.last_finished and job.last_finished >= slot:
            continue  # a new queue meets slots that were dealt with long ago
        assert job.path
        arguments = ("export", job.path, f"--keep={job.keep}", f"--space={memlane.space}", "--json")
        async with child("memlane_cli", *arguments, stderr=PIPE) as process:
            _, said = await process.communicate()
        if process.returncode:
            *_, cause = ["the export was killed", *said.decode(errors="replace").splitlines()]
            raise MemlaneError(cause.removeprefix("memlane: "))
