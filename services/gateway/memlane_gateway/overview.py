"""Routes about the whole stack: health, metrics, spaces and workers."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import JSONResponse

from memlane.errors import Unavailable
from memlane_core.log.spaces import list_spaces
from memlane_core.log.stream import Log
from memlane_core.transport.discovery import live_workers
from memlane_gateway import metrics
from memlane_gateway.auth import Authenticator
from memlane_schemas import subjects


def routes(auth: Authenticator, log: Log) -> APIRouter:
    router = APIRouter(tags=["stack"])

    @router.get("/health", summary="Tell whether the log answers", openapi_extra={"security": []})
    async def health() -> Response:
        if not log.connection.is_connected:
            raise Unavailable("The NATS server cannot be reached.")
        await log.head()
        return JSONResponse({"status": "ok"})

    @router.get("/metrics", summary="Give Prometheus metrics. Owner of every space only")
    async def scrape(request: Request) -> Response:
        memlane = await auth.require_owner(request, subjects.ALL)
        return Response(await metrics.scrape(memlane), media_type=CONTENT_TYPE_LATEST)

    @router.get("/v1/spaces", summary="List the spaces that the key reaches")
    async def spaces(request: Request) -> Response:
        grant = await auth.admit(request)
        if grant.space:
            return JSONResponse({"spaces": [grant.space]})
        auth.client(grant, subjects.ALL)
        return JSONResponse({"spaces": await list_spaces(log)})

    @router.get("/v1/workers", summary="List the workers that answer. Owner of every space only")
    async def workers(request: Request) -> Response:
        await auth.require_owner(request, subjects.ALL)
        found = await live_workers(log.connection)
        return JSONResponse({"workers": [worker._asdict() for worker in found]})

    return router
