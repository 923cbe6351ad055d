"""The demo command."""

import typer

app = typer.Typer()


@app.command()
def demo() -> None:
    """Take a short tour on a sample history, in a home that is thrown away."""
    from memlane_cli.demo import tour

    tour()
