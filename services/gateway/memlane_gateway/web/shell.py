"""Serves the page's files. They hold nothing of the owner's, so they need no key."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses every call that would parse a string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    # Otherwise a browser may look up the host of a link in an answer, whose name could leak what
    # was read.
    "X-DNS-Prefetch-Control": "off",
    "X-Content-Type-Options": "nosniff",
    # Files are checked by ETag on each load, so that an upgrade never mixes old and new modules.
    "Cache-Control": "no-cache",
}
_FILES = StaticFiles(directory=Path(__file__).with_name("static"))

page = APIRouter(include_in_schema=False)


@page.get("/static/{path:path}")
async def static(path: str, request: Request) -> Response:
    response = await _FILES.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    if path == "icon.svg":  # Otherwise a browser asks for it again at each change of view.
        response.headers["Cache-Control"] = "max-age=86400"
    return response


@page.get("/")
async def index(request: Request) -> Response:
    return await static("index.html", request)
