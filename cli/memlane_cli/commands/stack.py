"""Commands that start, stop and describe the stack."""

import json
import os
from typing import Annotated, Literal

import typer

from memlane.errors import InvalidRequest
from memlane_cli import session
from memlane_cli.fast_imports import import_nats
from memlane_cli.options import Json, Space
from memlane_cli.render import output

app = typer.Typer()


def _counts(scale: list[str]) -> dict[str, int]:
    from memlane_cli.stack import workers

    pairs = [pair.partition("=") for pair in scale]
    if not all(count.isdecimal() and int(count) <= 64 for _, _, count in pairs):
        raise InvalidRequest("--scale must look like recall=2, with a count of at most 64.")
    return {workers.check(name): int(count) for name, _, count in pairs}


@app.command()
def up(
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Return when ready.")] = False,
    scale: Annotated[
        list[str] | None, typer.Option(metavar="NAME=COUNT", help="Replicas of a worker.")
    ] = None,
) -> None:
    """Start the server and the workers."""
    import_nats()
    import asyncio
    import signal

    from memlane.home import Home
    from memlane_cli.stack import control

    home, counts = Home.from_environment(), _counts(scale or [])
    running = control.is_running(home)
    if running and counts:
        raise InvalidRequest(
            "Memlane is running. Stop it before you use --scale, or run `memlane worker`."
        )
    started = None if running else control.launch(home, counts, detach=detach)
    if started and not detach:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: started.terminate())
    asyncio.run(control.wait_until_ready(home, started))
    output.note(
        f"Memlane is {'already running' if running else 'ready'}, with its data in {home.path}"
    )
    if started and not detach:
        raise typer.Exit(started.wait())


@app.command()
def down() -> None:
    """Stop the server and the workers."""
    from memlane.home import Home
    from memlane_cli.stack import control

    output.note("Stopped." if control.down(Home.from_environment()) else "Memlane was not running.")


@app.command()
def worker(name: Annotated[str, typer.Argument(help="Such as ingest or recall.")]) -> None:
    """Run one more worker of a kind."""
    from memlane_cli.stack import workers

    command = workers.command(name)
    os.execve(command[0], command, {**workers.ENVIRONMENT, **os.environ})


@app.command()
def ping(name: Annotated[str, typer.Argument(help="Such as ingest or recall.")]) -> None:
    """Fail unless a worker of this kind answers on this host. For health checks."""
    from memlane_cli.stack import control, workers

    session.run(None, lambda memlane: control.ping(memlane.connection, workers.check(name)))


@app.command()
def prepare(
    server: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where workers find it.")],
) -> None:
    """Write credentials and a configuration for a nats-server that something else starts."""
    from memlane.home import Home
    from memlane_cli.stack import outside

    output.note(
        f"Start nats-server with --config {outside.prepare(Home.from_environment(), server)}"
    )


@app.command()
def url(
    role: Annotated[Literal["owner", "agent"], typer.Option(help="Whose credentials.")] = "owner",
    space: Space = None,
    as_json: Json = False,
) -> None:
    """Print the NATS URL with credentials. An agent's is good for one space."""
    import asyncio

    from memlane import spaces
    from memlane.connection import owner_url
    from memlane.home import Home
    from memlane_cli.stack import control, outside
    from memlane_core.config.settings import Settings
    from memlane_schemas import subjects

    home, space = Home.from_environment(), spaces.checked(space or subjects.DEFAULT_SPACE)
    settings = Settings.load(home)
    if role == "owner":
        address = owner_url(settings, home)
    elif settings.nats_url:
        address = outside.agent_url(home, settings.nats_url, space)
    else:
        address = asyncio.run(control.agent_url(home, space))
    print(json.dumps({"url": address}) if as_json else address)


service = typer.Typer(no_args_is_help=True, help="Start Memlane at login, with systemd or launchd.")
app.add_typer(service, name="service")


@service.command("print")
def print_service(as_json: Json = False) -> None:
    """Print the systemd user unit, or on macOS the launchd agent."""
    from memlane.home import Home
    from memlane_cli.stack.service import for_home

    found = for_home(Home.from_environment())
    if as_json:
        print(json.dumps({"path": str(found.path), "text": found.text}))
        return
    print(found.text, end="")
    output.note(f"`memlane service install` writes this to {found.path} and starts it.")


@service.command("install")
def install_service(as_json: Json = False) -> None:
    """Start Memlane now and at each login. Run it again after moving or upgrading Memlane."""
    from memlane.home import Home
    from memlane_cli.stack.service import install

    path = install(Home.from_environment())
    done = f"Memlane is ready, and starts at each login. Its service is {path}"
    output.say(json.dumps({"path": str(path)}) if as_json else done)


@service.command("uninstall")
def uninstall_service(as_json: Json = False) -> None:
    """Stop the service and remove it. Your data stays."""
    from memlane.home import Home
    from memlane_cli.stack.service import uninstall

    path = uninstall(Home.from_environment())
    done = f"Removed {path}" if path else "No service is installed for this home."
    output.say(json.dumps({"path": path and str(path)}) if as_json else done)


@service.command("run")
def run_service() -> None:
    """Run the stack in this process, as the service does, with diagnostics in run/memlane.log."""
    from memlane.home import Home
    from memlane_cli.stack import control

    if control.is_running(home := Home.from_environment()):
        output.note("Memlane is already running.")
    else:
        control.become_supervisor(home)
