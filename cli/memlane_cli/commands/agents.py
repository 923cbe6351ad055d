"""Commands by which agents reach Memlane, and the one that sets them up."""

import os
from typing import Annotated, Literal

import typer

from memlane import spaces
from memlane.errors import InvalidRequest
from memlane_cli.fast_imports import import_nats
from memlane_cli.options import Json, Project, Space

app = typer.Typer()
Agent = Literal["claude-code", "codex", "gemini", "opencode"]
Client = Literal[
    "claude-code", "claude-desktop", "codex", "cursor", "gemini", "opencode", "open-webui"
]


@app.command()
def mcp(
    space: Space = None,
    name: Annotated[str | None, typer.Option(help="The author of its memories.")] = None,
    project: Annotated[
        str | None, typer.Option(help="The tools' default. Default: this repository; `*` for none.")
    ] = None,
) -> None:
    """Serve MCP over stdio, starting the stack if need be."""
    if space is not None:
        spaces.checked(space)
    import_nats()
    import asyncio

    from memlane_cli.mcp import serve

    asyncio.new_event_loop().run_until_complete(serve(space, name, project))
    os._exit(0)  # An ordinary exit would wait for a stack that is still starting.


@app.command()
def hook(
    space: Space = None,
    project: Project = None,
    agent: Annotated[Agent | None, typer.Option(help="The program that calls it.")] = None,
) -> None:
    """Serve a coding agent's hook: JSON on stdin. Always exits with 0."""
    from memlane_cli.hook.main import run

    run({"--space": space, "--project": project, "--agent": agent})


@app.command()
def connect(
    client: Client,
    space: Space = None,
    install: Annotated[bool, typer.Option("--install", help="Merge it into their files.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take it out again.")] = False,
    as_json: Json = False,
) -> None:
    """Print the configuration that connects a program, or install it."""
    from memlane_cli.connect import open_webui, setup

    if space is not None:
        spaces.checked(space)
    if install and undo:
        raise InvalidRequest("Give either --install or --undo.")
    mode: setup.Mode = "install" if install else "undo" if undo else "print"
    if client == "open-webui":
        open_webui.connect(space, mode, as_json)
    else:
        setup.connect(client, space, mode, as_json)
