"""Runs all the checks, and prints the report."""

import asyncio
from collections.abc import Awaitable

from memlane import Memlane
from memlane.errors import MemlaneError
from memlane.home import Home
from memlane_cli.doctor import clients, machine, running
from memlane_cli.doctor.check import Check, failed
from memlane_cli.render.output import say
from memlane_cli.stack import control, diagnostics_file
from memlane_core.config.settings import Settings
from memlane_schemas.base import Model


class DoctorReport(Model):
    ok: bool
    checks: tuple[Check, ...]


async def _guarded(name: str, check: Awaitable[Check]) -> Check:
    """Turn a check that cannot be made into one that has failed."""
    try:
        return await check
    except (MemlaneError, TimeoutError) as error:
        found = str(error) or "There was no answer in time."
        return failed(name, found, "Fix what is reported above, and run `memlane doctor` again.")


def _unreachable(home: Home, error: MemlaneError) -> Check:
    if Settings.load(home).nats_url:
        return failed("stack", str(error), "Check MEMLANE_NATS_URL, and that its server runs.")
    if control.is_running(home):
        advice = f"Run `memlane down` and `memlane up --detach`. See {diagnostics_file.path(home)}"
        return failed("stack", "The supervisor runs, but the server does not answer.", advice)
    advice = "Run `memlane up --detach`, or `memlane service install` to start it at each login."
    return failed("stack", "Memlane is not running.", advice)


async def _stack_checks(home: Home) -> list[Check]:
    try:
        memlane = await Memlane.connect()
    except MemlaneError as error:
        return [_unreachable(home, error), await asyncio.to_thread(machine.embedder, home)]
    async with memlane:
        memlane.worker_timeout = 0  # The first check has waited for the workers.
        stack = await _guarded("stack", running.stack(home, memlane))
        return [
            stack,
            *await asyncio.gather(
                _guarded("log", running.log(home, memlane)),
                _guarded("embedder", running.embedder(home, memlane)),
                _guarded("sleep", running.sleep(memlane)),
                _guarded("gateway", running.gateway(home)),
            ),
        ]


async def examine(home: Home) -> DoctorReport:
    checks = [settings := machine.settings(home), machine.disk(home)]
    if settings.ok:
        checks += [*await _stack_checks(home), await _guarded("model", machine.model(home))]
    checks += [machine.login_service(home), running.hook_spool(home), *clients.connected(home)]
    return DoctorReport(ok=all(check.ok for check in checks), checks=tuple(checks))


def describe(report: DoctorReport) -> None:
    width = max(len(check.name) for check in report.checks)
    for check in report.checks:
        say(f"{'ok' if check.ok else 'FAIL':<4}  {check.name:<{width}}  {check.found}")
        if check.advice:
            say(f"{'':<{width + 8}}{check.advice}")
