"""The open command."""

import json
from typing import Annotated

import typer

from memlane.errors import Unavailable
from memlane_cli.keys import with_keys
from memlane_cli.options import Json, Space
from memlane_cli.render import output

app = typer.Typer()


def _check_gateway(url: str) -> None:
    import socket
    from urllib.parse import urlsplit

    address = urlsplit(url)
    try:
        socket.create_connection((address.hostname, address.port or 80), timeout=5).close()
    except OSError:
        raise Unavailable(f"No gateway answers at {url}; see `memlane status`.") from None


@app.command("open")
def open_page(
    space: Space = None,
    browser: Annotated[bool, typer.Option(help="Without it, only print the link.")] = True,
    as_json: Json = False,
) -> None:
    """Open the web page, signed in by a link that works once."""
    from memlane import spaces
    from memlane.home import Home
    from memlane_cli.browser import open_privately
    from memlane_core.config.address import http_url

    chosen = f"&space={spaces.checked(space)}" if space else ""
    page = http_url(Home.from_environment())
    link = with_keys(lambda keys: keys.sign_in_link(page)) + chosen
    _check_gateway(page)
    print(json.dumps({"url": link}) if as_json else link, flush=True)
    if not as_json:
        opened = browser and open_privately(link, Home.from_environment())
        advice = "If no page appears, open" if opened else "Open"
        output.note(f"{advice} this link in a browser. It works once, within ten minutes.")
