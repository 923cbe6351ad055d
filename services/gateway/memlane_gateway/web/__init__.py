"""The owner's web page. It is a client of the public HTTP API like any other."""

from memlane_gateway.web.shell import page
from memlane_gateway.web.upload import uploads

__all__ = ["page", "uploads"]
