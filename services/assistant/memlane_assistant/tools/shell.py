"""Running a shell command."""

import asyncio
import os
import signal
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import Field

from memlane_assistant.tools import RESULT_CHARACTERS, SystemText, Tool, ToolFailed, typed
from memlane_schemas.base import Request

# The worker's own environment holds keys.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR")
_KEPT = RESULT_CHARACTERS // 2 - 200


class Shell(Request):
    command: SystemText = Field(description="For /bin/sh.")


async def _ends(stream: asyncio.StreamReader) -> str:
    """The start and the end of the output, however much there is."""
    kept, skipped = bytearray(), 0
    while piece := await stream.read(1 << 16):
        kept += piece
        if (excess := len(kept) - 2 * _KEPT) > 0:
            del kept[_KEPT : _KEPT + excess]
            skipped += excess
    if skipped:
        kept[_KEPT:_KEPT] = b"\n[%d bytes left out]\n" % skipped
    return kept.decode(errors="replace")


async def _run(folder: Path, asked: Shell) -> str:
    process = await asyncio.create_subprocess_shell(
        asked.command,
        cwd=folder,
        env={name: os.environ[name] for name in _INHERITED if name in os.environ},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout
    try:
        output = await _ends(process.stdout)
        status = await process.wait()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        raise
    if status:
        raise ToolFailed(f"Exit status {status}.\n{output}")
    return output or "It succeeded, with no output."


def shell_tool(folder: Path) -> Tool:
    about = f"Run a shell command in {folder}, with no input, and get its output."
    return typed("run_shell", about, Shell, partial(_run, folder))
