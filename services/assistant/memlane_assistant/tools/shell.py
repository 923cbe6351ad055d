"""Running a shell command."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from pydantic import Field

from memlane_assistant.tools import RESULT_CHARACTERS, SystemText, Tool, ToolFailed, typed
from memlane_schemas.base import Request

# Only these variables are passed on, because the worker's environment holds keys.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR")
_KEPT = RESULT_CHARACTERS // 2 - 200
# This wrapper reads a pipe from the worker. If the pipe closes without a line, the worker was
# killed, and the wrapper kills the command.
_GUARDED = """exec 3<&0 </dev/null
( (read -r _ <&3 || kill -s KILL 0) >/dev/null 2>&1 & )
exec /bin/sh -c "$1" 3<&-"""


class Shell(Request):
    command: SystemText = Field(description="For /bin/sh.")


async def _ends(stream: asyncio.StreamReader) -> str:
    """Return the start and the end of the output, however much there is."""
    kept, skipped = bytearray(), 0
    while piece := await stream.read(1 << 16):
        kept += piece
        if (excess := len(kept) - 2 * _KEPT) > 0:
            del kept[_KEPT : _KEPT + excess]
            skipped += excess
    if skipped:
        kept[_KEPT:_KEPT] = b"\n[%d bytes left out]\n" % skipped
    return kept.decode(errors="replace")


@contextmanager
def _lifeline() -> Iterator[int]:
    reading, writing = os.pipe()
    try:
        yield reading
    finally:
        os.write(writing, b"\n")
        os.close(writing)
        os.close(reading)


async def _run(folder: Path, asked: Shell) -> str:
    with _lifeline() as lifeline:
        return await _run_guarded(folder, asked.command, lifeline)


async def _run_guarded(folder: Path, command: str, lifeline: int) -> str:
    process = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", _GUARDED, "sh", command),
        cwd=folder,
        env={name: os.environ[name] for name in _INHERITED if name in os.environ},
        stdin=lifeline,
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
