"""Installing and removing the service that starts a home's stack at login."""

import asyncio
import hashlib
import os
import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from dotenv import dotenv_values

from memlane.errors import Conflict, MemlaneError
from memlane.home import Home, write_private
from memlane_cli import command_line
from memlane_cli.stack import control, diagnostics_file, service_files
from memlane_cli.stack.setting_names import worker_settings
from memlane_core.runtime import platform

# A service does not get the shell's environment. It needs these to find programs and downloads,
# and to know the time zone.
_CARRIED = ("PATH", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "SSL_CERT_FILE", "TZ")
_START_SECONDS = 30
_UNLOAD_SECONDS = 40
Command = tuple[str, ...]


@dataclass(frozen=True)
class Service:
    path: Path
    text: str
    load: tuple[Command, ...]
    """The commands that start it now and at each login."""
    unload: Command
    is_loaded: Command | None = None
    """A command that succeeds until the unloading has finished, where `unload` does not wait."""


def for_home(home: Home, carried: Iterable[str] = _CARRIED) -> Service:
    """Describe the service on this system. Each home has its own."""
    name = "memlane"
    if home.path != Path(platformdirs.user_data_dir("memlane")):
        name += "-" + hashlib.sha256(os.fsencode(home.path)).hexdigest()[:8]
    command = command_line("service", "run")
    environment = {key: os.environ[key] for key in carried if os.environ.get(key)}
    environment["MEMLANE_HOME"] = str(home.path)
    if platform.is_mac():
        label, domain = f"local.{name}", f"gui/{os.getuid()}"
        path = Path.home() / "Library" / "LaunchAgents" / f"{label}.plist"
        return Service(
            path,
            service_files.launchd_agent(label, command, environment),
            load=(
                ("launchctl", "enable", f"{domain}/{label}"),
                ("launchctl", "bootstrap", domain, str(path)),
            ),
            unload=("launchctl", "bootout", f"{domain}/{label}"),
            is_loaded=("launchctl", "print", f"{domain}/{label}"),
        )
    unit, systemctl = f"{name}.service", ("systemctl", "--user")
    return Service(
        platformdirs.user_config_path("systemd") / "user" / unit,
        service_files.systemd_unit(command, environment),
        load=((*systemctl, "daemon-reload"), (*systemctl, "enable", "--now", unit)),
        unload=(*systemctl, "disable", "--now", unit),
    )


def is_current(home: Home) -> bool:
    """Return whether the installed file has every line that does not depend on the shell."""
    wanted = for_home(home, carried=())
    return set(wanted.text.splitlines()) <= set(wanted.path.read_text("utf-8").splitlines())


def _problem_running(command: Command) -> str | None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return f"`{' '.join(command)}` failed: {done.stderr.strip()}" if done.returncode else None


def _unload(service: Service) -> None:
    _problem_running(service.unload)  # It fails if the service is not loaded, which is the aim.
    deadline = time.monotonic() + _UNLOAD_SECONDS
    while service.is_loaded and not _problem_running(service.is_loaded):
        if time.monotonic() > deadline:
            return
        time.sleep(0.2)


def _check_settings_are_saved(home: Home) -> None:
    """A service that lacked one of this shell's settings could serve another log or embedder."""
    saved = {
        k.upper(): v for k, v in dotenv_values(home.settings_file, encoding="utf-8-sig").items()
    }
    differing = (k for k in worker_settings() if os.environ.get(k) not in (None, "", saved.get(k)))
    if names := ", ".join(sorted(differing)):
        raise Conflict(
            f"A service does not see this shell's variables. Put {names} in "
            f"{home.settings_file}, or unset what you do not need, and try again."
        )


def install(home: Home) -> Path:
    """Install the service, hand the stack over to it, and return when that is ready."""
    service = for_home(home)
    _check_settings_are_saved(home)
    control.supervisor_command(home)  # A mistake in the settings is reported here and now.
    was_running = control.down(home)
    if service.path.exists():
        _unload(service)  # launchd does not load an agent that it already has.
    service.path.parent.mkdir(parents=True, exist_ok=True)
    write_private(service.path, service.text)
    if problem := next(filter(None, map(_problem_running, service.load)), None):
        service.path.unlink()
        if was_running:
            asyncio.run(control.up(home))
        raise MemlaneError(
            f"The service was not installed. {problem}\nWithout a service manager, as in a "
            "container or in WSL2 with systemd off, use `memlane up --detach`."
        )
    _wait_until_ready(home)
    return service.path


def _wait_until_ready(home: Home) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not control.is_running(home):
        if time.monotonic() > deadline:
            raise diagnostics_file.failure(home, "The service did not start Memlane")
        time.sleep(0.05)
    asyncio.run(control.wait_until_ready(home))


def uninstall(home: Home) -> Path | None:
    """Stop the service and remove its file, which is returned. The home is left as it is."""
    service = for_home(home)
    if not service.path.exists():
        return None
    _unload(service)
    service.path.unlink()
    return service.path
