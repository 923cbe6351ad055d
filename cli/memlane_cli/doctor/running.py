"""Checks of the running stack: its workers, its log, its embedder and its gateway."""

import asyncio
import json
import secrets
import time
from contextlib import suppress

import httpx

from memlane import Memlane
from memlane.home import Home
from memlane_cli.doctor.check import Check, failed, passed
from memlane_cli.stack import diagnostics_file, process_list, workers
from memlane_core.capture import spool
from memlane_core.config.address import http_url
from memlane_core.transport.discovery import live_workers
from memlane_schemas.subjects import ALL

_SECONDS = 15
# It has a made-up word, so that no table of known words can answer in place of the embedder.
_TRIAL_QUERY = "Does the qzvxembedder work?"
_RESTART = "Run `memlane down` and `memlane up --detach`."


def _see_diagnostics(home: Home) -> str:
    return f"{diagnostics_file.path(home)} has the details."


async def _missing_workers(memlane: Memlane, expected: set[str]) -> set[str]:
    """A worker that is busy or restarting answers late, so this asks for a few seconds."""
    deadline = time.monotonic() + 5
    while expected := expected - {each.name for each in await live_workers(memlane.connection)}:
        if time.monotonic() > deadline:
            break
        await asyncio.sleep(0.2)
    return expected


async def stack(home: Home, memlane: Memlane) -> Check:
    members = process_list.read(home)
    expected = set(workers.NAMES) - {"assistant"}
    expected |= {member.name for member in members if member.name == "assistant"}
    if missing := sorted(await _missing_workers(memlane, expected)):
        found = f"These workers do not answer: {', '.join(missing)}."
        crashing = any(member.failures and member.name in missing for member in members)
        errors = diagnostics_file.last_errors(home)[-1:] if crashing else []
        return failed("stack", " ".join([found, *errors]), f"{_RESTART} {_see_diagnostics(home)}")
    version = memlane.connection.connected_server_version
    server = f"nats-server {version.major}.{version.minor}.{version.patch}"
    return passed("stack", f"{server} and {len(expected)} kinds of worker answer.")


async def log(home: Home, memlane: Memlane) -> Check:
    status = await asyncio.wait_for(memlane.using(ALL).status(), _SECONDS)
    if status.problems:
        advice = f"Memlane tries again by itself once the cause is gone. {_see_diagnostics(home)}"
        return failed("log", " ".join(status.problems), advice)
    if status.stopped_workers:
        advice = "`memlane status` shows them, and `memlane rebuild --retry` tries them again."
        return failed("log", f"Events that stopped a worker: {status.stopped_workers}.", advice)
    state = f"{status.lag:,} items wait to be indexed" if status.lag else "all are indexed"
    found = f"{status.turns:,} turns and {status.memories:,} memories; {state}."
    if status.set_aside:  # The fault is their sender's, and nothing in Memlane needs repair.
        found += f" Invalid messages from other programs: {status.set_aside}."
        found += " `memlane status` says what is wrong with them."
    return passed("log", found)


async def sleep(memlane: Memlane) -> Check:
    status = await asyncio.wait_for(memlane.using(ALL).sleep_status(), _SECONDS)
    if status.problems or status.parked:
        found = " ".join(status.problems) or f"Pieces of work that were given up: {status.parked}."
        return failed("sleep", found, "`memlane status` says why, and `memlane retry` tries again.")
    last = status.last_sleep
    return passed("sleep", f"It last ran on {last.astimezone():%Y-%m-%d}." if last else "None yet.")


async def embedder(home: Home, memlane: Memlane) -> Check:
    """In a space with nothing to catch up on, a reply is incomplete only if embedding failed."""
    unused = memlane.using(f"doctor-{secrets.token_hex(8)}")
    for _ in range(3):  # A local server may still be loading its model.
        if (await asyncio.wait_for(unused.recall(_TRIAL_QUERY), _SECONDS)).complete:
            return passed("embedder", "Recall embedded a trial query.")
    advice = "Start the embedder's server, or correct MEMLANE_EMBEDDER and its address and key."
    return failed(
        "embedder", "Recall finds by keyword alone.", f"{advice} {_see_diagnostics(home)}"
    )


async def gateway(home: Home) -> Check:
    url = http_url(home)
    with suppress(OSError, ValueError, KeyError):  # The stack may have other settings than we do.
        url = json.loads(spool.endpoint_file(home).read_bytes())["url"]
    try:
        async with httpx.AsyncClient(trust_env=False, timeout=_SECONDS) as client:
            (await client.get(f"{url}/health")).raise_for_status()
    except httpx.HTTPError:
        return failed("gateway", f"{url} does not answer.", f"{_RESTART} {_see_diagnostics(home)}")
    return passed("gateway", f"{url} answers.")


def hook_spool(home: Home) -> Check:
    folder = spool.folder(home)
    if refused := len(list(folder.glob("*.refused"))):
        advice = f"Read the files that end in .refused in {folder}, and then delete them."
        return failed("spool", f"Recorded exchanges that were refused: {refused}.", advice)
    waiting = len(list(folder.glob("*.json")))
    return passed("spool", f"Recorded exchanges that wait for delivery: {waiting}.")
