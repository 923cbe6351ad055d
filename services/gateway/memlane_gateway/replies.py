"""Reading bodies and writing replies, alike on every route."""

import json
from collections.abc import AsyncIterable
from typing import Any, TypeVar

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from memlane.errors import InvalidRequest, MemlaneError, TooLarge
from memlane_core.transfer.questions import NeedsAnswer
from memlane_schemas import limits
from memlane_schemas.base import Model, explain

Body = TypeVar("Body", bound=Model)
BODY_BYTES = 2 * limits.EVENT_BYTES


async def read(request: Request, limit: int = BODY_BYTES) -> bytes:
    too_large = TooLarge(f"A request's body is limited to {limit} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > limit:
            raise too_large
    return bytes(body).removeprefix(b"\xef\xbb\xbf")


async def parse(request: Request, model: type[Body], limit: int = BODY_BYTES) -> Body:
    try:
        return model.model_validate_json((await read(request, limit)).strip() or b"{}")
    except ValidationError as error:
        raise InvalidRequest(explain(error)) from None


def reply(model: Model) -> Response:
    return Response(model.model_dump_json(), media_type="application/json")


def problem(code: int, kind: str, message: str) -> dict[str, Any]:
    """Describe an error in the shape that OpenAI's clients read."""
    return {"error": {"message": message, "type": kind, "code": code}}


def problem_of(error: MemlaneError) -> dict[str, Any]:
    described = problem(error.code, type(error).__name__, str(error))
    described["error"] |= {"param": error.field, "sentence": error.sentence}
    if isinstance(error, NeedsAnswer):
        described["error"]["question"] = error.question.as_json()
    return described


def failure(error: MemlaneError) -> Response:
    return JSONResponse(problem_of(error), error.code, getattr(error, "headers", None))


def event(data: object, name: str | None = None, position: int | None = None) -> bytes:
    """Encode one server-sent event. `data` is taken as JSON if it is bytes."""
    encoded = data if isinstance(data, bytes) else json.dumps(data).encode()
    head = (f"event: {name}\n" if name else "") + (f"id: {position}\n" if position else "")
    return b"%bdata: %b\n\n" % (head.encode(), encoded)


def stream(events: AsyncIterable[bytes]) -> StreamingResponse:
    # Without the second header, nginx would buffer the stream.
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, media_type="text/event-stream", headers=headers)
