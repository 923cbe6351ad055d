"""Checks that need no running stack: the settings, the disk, the service and the models."""

import os
import shlex
import shutil
import stat
import sys

from memlane.errors import MemlaneError
from memlane.home import Home
from memlane_cli.doctor.check import Check, failed, passed
from memlane_cli.stack import control, service
from memlane_cli.stack.setting_names import check_names
from memlane_core.config.settings import Settings
from memlane_core.llm.choosing import ModelChoice
from memlane_schemas.models import TryModel

_LEAST_FREE_BYTES = 500_000_000


def settings(home: Home) -> Check:
    try:
        Settings.load(home)
        check_names(home)
    except MemlaneError as error:
        return failed("settings", str(error), f"Correct it in {home.settings_file} or your shell.")
    return passed("settings", f"The home is {home.path}")


def disk(home: Home) -> Check:
    folder = next(path for path in (home.path, *home.path.parents) if path.exists())
    if not os.access(folder, os.W_OK):
        advice = "Make it yours with chown, or set MEMLANE_HOME to another folder."
        return failed("disk", f"You may not write to {folder}.", advice)
    files = home.projections.glob("*/duckdb/**/*.duckdb")
    # A rebuild or an erasure copies the largest DuckDB file.
    needed = max([_LEAST_FREE_BYTES, *(2 * file.stat().st_size for file in files)])
    free = shutil.disk_usage(folder).free
    if free < needed:
        advice = f"Free at least {(needed - free) / 1e9:.2f} GB. A full disk stops all writes."
        return failed("disk", f"Only {free / 1e9:.2f} GB is free.", advice)
    for file in (home.access_file, home.settings_file):
        others = stat.S_IRGRP | stat.S_IROTH
        if file.exists() and file.stat().st_mode & others and folder.stat().st_mode & 0o011:
            found = f"Other users can read {file}, which may hold passwords."
            return failed("disk", found, f"Run `chmod 700 {shlex.quote(str(folder))}`.")
    return passed("disk", f"{free / 1e9:,.0f} GB is free.")


def login_service(home: Home) -> Check:
    wanted = service.for_home(home)
    if not wanted.path.exists():
        return passed("service", "None. `memlane service install` starts Memlane at login.")
    if not service.is_current(home):
        found = f"{wanted.path} does not start this installation, which is in {sys.prefix}."
        return failed("service", found, "Run `memlane service install` again.")
    return passed("service", f"{wanted.path} starts Memlane at login.")


def embedder(home: Home) -> Check:
    """Load the embedder here, since there is no stack to ask."""
    from memlane_core.index import embedding

    settings = Settings.load(home)
    try:
        embedding.load(settings).texts(["Does the embedder work?"])
    except MemlaneError as error:
        advice = "Correct MEMLANE_EMBEDDER. A model from the hub needs the network once."
        return failed("embedder", str(error), advice)
    return passed("embedder", f"{settings.embedder} embedded a trial text.")


async def model(home: Home) -> Check:
    """Make a trial call with the running stack's settings. It is sent nothing from memory."""
    environment = control.workers_environment(home)
    if not (environment.get("MEMLANE_MODEL") or Settings.load(home).model):
        return passed("model", "None, which is fine. `memlane model` sets one up.")
    choice = ModelChoice(home, environment)
    trial = await choice.trial(await choice.endpoint(TryModel()))
    if trial.problem:
        advice = "Start its server, or choose a model or give a new key with `memlane model`."
        return failed("model", trial.problem, advice)
    if not trial.follows_schema:
        found = f"{trial.model} answers, but not with the JSON that sleep asks for."
        return failed("model", found, "Choose a larger one with `memlane model`.")
    return passed("model", f"{trial.model} answered in {trial.seconds:.1f} s.")
