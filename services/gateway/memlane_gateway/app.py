"""The HTTP application: its routes, its guards and its errors."""

from collections.abc import Iterable
from functools import cache, partial

import nats.errors
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from memlane.errors import InvalidRequest, MemlaneError, Unavailable
from memlane_gateway import openapi, replies
from memlane_gateway.cross_site import OriginCheck
from memlane_schemas import VERSION

_EXPECTED = (
    MemlaneError,
    HTTPException,
    RequestValidationError,
    nats.errors.Error,
    ClientDisconnect,
)


async def _explain(_: Request, error: Exception) -> Response:
    match error:
        case MemlaneError():
            return replies.failure(error)
        case HTTPException(status_code=code):
            return JSONResponse(replies.problem(code, "HTTP", error.detail), code, error.headers)
        case RequestValidationError():
            first = error.errors()[0]
            return replies.failure(InvalidRequest(f"{first['loc'][-1]}: {first['msg']}"))
        case nats.errors.Error():
            return replies.failure(Unavailable(f"NATS did not answer ({type(error).__name__})."))
    name = type(error).__name__
    return replies.failure(MemlaneError(f"The gateway failed with {name}. See its log."))


def build(routers: Iterable[APIRouter], hosts: list[str], origins: list[str]) -> FastAPI:
    # FastAPI's own pages for the API load their scripts from elsewhere, so they are off.
    app = FastAPI(title="Memlane", version=VERSION, docs_url=None, redoc_url=None)
    app.openapi = cache(partial(openapi.document, app))  # type: ignore[method-assign]
    for router in routers:
        app.include_router(router)
    for kind in (*_EXPECTED, Exception):
        app.add_exception_handler(kind, _explain)
    if origins:  # Credentials are not allowed, so those sites never get to use the cookie.
        app.add_middleware(
            CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"]
        )
    app.add_middleware(OriginCheck, hosts=hosts, origins=origins)
    return app
