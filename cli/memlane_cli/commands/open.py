"""The open command."""

from typing import TYPE_CHECKING, Annotated

import typer

from memlane_cli.options import Json, Space

if TYPE_CHECKING:
    from memlane import Memlane

app = typer.Typer()
