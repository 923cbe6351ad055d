"""Opens a link that holds a secret."""

import html
import webbrowser

from memlane.home import Home, write_private


def open_privately(link: str, home: Home) -> bool:
    """Give the browser a private file that leads to the link, and return whether it started.

    The link itself would stand in the browser's command line, which every local user can read.
    """
    home.create()
    page = home.run / "sign-in.html"
    write_private(page, f'<meta http-equiv="refresh" content="0; url={html.escape(link)}">')
    return webbrowser.open(page.as_uri())
