"""Signing the owner in to the page, with a one-time link or a key."""

from fastapi import APIRouter, Request, Response
from starlette.responses import JSONResponse

from memlane.errors import Forbidden
from memlane_core.transport.keys import LIFETIMES, Grant
from memlane_gateway.auth import PAGE_HEADER, Authenticator, Unauthorised
from memlane_gateway.replies import parse
from memlane_schemas.base import Model, Name


class SignIn(Model):
    token: Name | None = None
    key: Name | None = None


def _described(grant: Grant) -> Response:
    return JSONResponse({"role": grant.role, "space": grant.space})


def routes(auth: Authenticator) -> APIRouter:
    router = APIRouter(tags=["page"])

    @router.post("/v1/session", summary="Turn a link's `token`, or an owner's `key`, into a cookie")
    async def sign_in(request: Request) -> Response:
        if PAGE_HEADER not in request.headers:
            raise Forbidden(f"Signing in needs the header {PAGE_HEADER}.")
        given = await parse(request, SignIn, limit=4096)
        secret = (given.key or given.token or "").strip()
        grant = await auth.keys.check(secret, "key" if given.key else "link")
        if not grant and given.key:
            raise Unauthorised("The key is unknown or revoked.")
        if not grant:
            raise Unauthorised(
                "The link has been used or has expired. `memlane open` gives a new one."
            )
        if grant.role != "owner":
            raise Forbidden("The page needs an owner's key.")
        session, _ = await auth.keys.create(
            "owner", grant.space, grant.name, kind="session", parent=grant.id if given.key else None
        )
        response = _described(grant)
        response.set_cookie(
            auth.cookie,
            session,
            max_age=int(LIFETIMES["session"].total_seconds()),
            httponly=True,
            samesite="strict",
            secure=request.headers.get("origin", "").startswith("https:"),
        )
        return response

    @router.get("/v1/session", summary="Give the caller's role and space")
    async def who(request: Request) -> Response:
        return _described(await auth.admit(request))

    @router.delete("/v1/session", summary="Sign out", status_code=204)
    async def sign_out(request: Request) -> Response:
        grant = await auth.admit(request)
        if grant.kind == "session":
            await auth.keys.revoke(grant.id)
        response = Response(status_code=204)
        response.delete_cookie(auth.cookie)
        return response

    return router
