"""The routes that list, make and revoke HTTP keys, for the owner of every space."""

from fastapi import APIRouter, Request, Response
from starlette.responses import JSONResponse

from memlane_gateway import replies
from memlane_gateway.auth import Authenticator
from memlane_schemas import base, subjects


class NewKey(base.Request):
    role: base.Role
    space: base.Name | None = None
    name: base.Name | None = None


def routes(auth: Authenticator) -> APIRouter:
    router = APIRouter(tags=["keys"])

    @router.get("/v1/keys", summary="List keys and signed-in browsers. Owner of every space only")
    async def list_keys(request: Request) -> Response:
        await auth.require_owner(request, subjects.ALL)
        own = (await auth.identify(request)).id
        grants = [grant.model_dump(mode="json") for grant in await auth.keys.all()]
        return JSONResponse({"keys": grants, "current": own})

    @router.post("/v1/keys", summary="Make a key from a `role`, and optionally `space` and `name`")
    async def create_key(request: Request) -> Response:
        await auth.require_owner(request, subjects.ALL)
        asked = await replies.parse(request, NewKey, limit=4096)
        secret, grant = await auth.keys.create(asked.role, asked.space, asked.name)
        return JSONResponse({"key": secret, "id": grant.id}, headers={"Cache-Control": "no-store"})

    @router.delete("/v1/keys/{id}", summary="Revoke a key", status_code=204)
    async def revoke_key(request: Request, id: str) -> Response:
        await auth.require_owner(request, subjects.ALL)
        await auth.keys.revoke(id)
        return Response(status_code=204)

    return router
