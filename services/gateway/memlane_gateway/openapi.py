"""The OpenAPI document. It is made when asked for, so that starting builds no schemas."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from memlane.messages import AddMessages
from memlane_gateway.operations import PostTurns, Recorded
from memlane_schemas import subjects
from memlane_schemas.base import Model
from memlane_schemas.operations import OPERATIONS

_SPACE = {
    "name": "space",
    "in": "path",
    "required": True,
    "description": "For a user's space, post to `/v1/user/NAME` with the header `X-Memlane-User`.",
    "schema": {"type": "string", "default": subjects.DEFAULT_SPACE},
}


class Problem(Model):
    message: str
    type: str
    code: int


class Failure(Model):
    error: Problem


def _content(model: type[Model]) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}}


def document(app: FastAPI) -> dict[str, Any]:
    whole = get_openapi(title=app.title, version=app.version, routes=app.routes)
    calls: dict[str, tuple[str, type[Model], type[Model]]] = {
        "turns": ("Record turns of one thread.", PostTurns, Recorded),
        "messages": (
            "Record OpenAI-style messages. A known one changes nothing.",
            AddMessages,
            Recorded,
        ),
    }
    for name, declared in OPERATIONS.items():
        summary = declared.summary + " Owner only." * ("agent" not in declared.roles)
        calls[name] = (summary, declared.request, declared.reply)
    for name, (summary, request, reply) in calls.items():
        whole["paths"][f"/v1/spaces/{{space}}/{name}"] = {
            "post": {
                "operationId": name,
                "summary": summary,
                "parameters": [_SPACE],
                "requestBody": {"required": True, "content": _content(request)},
                "responses": {
                    "200": {"description": "The reply.", "content": _content(reply)},
                    "default": {"description": "A failure.", "content": _content(Failure)},
                },
            }
        }
    models: dict[type[Model], None] = {
        Failure: None,
        **{model: None for _, ask, reply in calls.values() for model in (ask, reply)},
    }
    _, shared = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )
    components = whole.setdefault("components", {})
    components["schemas"] = components.get("schemas", {}) | shared["$defs"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return whole | {"security": [{"key": []}]}
