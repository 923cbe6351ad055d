"""JSON Schema and AsyncAPI documents, made from the declarations."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from memlane_schemas import VERSION, subjects
from memlane_schemas.base import Model
from memlane_schemas.events import ACCEPTED
from memlane_schemas.operations import OPERATIONS

Document = dict[str, Any]
_SPACE = {"space": {"description": f"Matches {subjects.SPACE_PATTERN}."}}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema(model: type[Model]) -> Document:
    schema = model.model_json_schema(schema_generator=_Untitled)
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}


def json_schemas() -> dict[str, Document]:
    """By file name."""
    documents = {
        f"events/{event.model_fields['type'].default}.json": json_schema(event)
        for event in ACCEPTED.values()
    }
    for name, operation in OPERATIONS.items():
        documents[f"operations/{name}.request.json"] = json_schema(operation.request)
        documents[f"operations/{name}.reply.json"] = json_schema(operation.reply)
    return documents


def _for_asyncapi(node: Any) -> Any:
    """AsyncAPI's `discriminator` is a property's name, where pydantic writes an object."""
    if isinstance(node, list):
        return [_for_asyncapi(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: _for_asyncapi(value)
        for key, value in node.items()
        if not (key == "discriminator" and "propertyName" in value)
    }


def _channel(address: str | None, model: type[Model]) -> Document:
    payload = {"$ref": f"#/components/schemas/{model.__name__}"}
    channel: Document = {"address": address, "messages": {model.__name__: {"payload": payload}}}
    if address:
        job = {"job": {"description": "A job's id."}} if "{job}" in address else {}
        channel["parameters"] = _SPACE | job
    return channel


def asyncapi() -> Document:
    """As Memlane sees it: it receives events and requests."""
    channels, operations = {}, {}

    def receive(name: str, summary: str | None, **more: Any) -> None:
        channel = {"$ref": f"#/channels/{name}"}
        operations[name] = {"action": "receive", "channel": channel, "summary": summary, **more}

    for (lane, form), event in ACCEPTED.items():
        name = "_".join(filter(None, ("log", lane, form)))
        address = ".".join(filter(None, ("memlane.log.{space}", lane, form)))
        channels[name] = _channel(
            subjects.job("{space}", "{job}") if form == "due" else address, event
        )
        receive(name, event.__doc__)
    for name, operation in OPERATIONS.items():
        channels[f"{name}_reply"] = _channel(None, operation.reply)
        for role in operation.roles:
            address = subjects.operation(role, "{space}", name)
            channels[f"{name}_{role}"] = _channel(address, operation.request)
            receive(
                f"{name}_{role}",
                operation.summary,
                reply={"channel": {"$ref": f"#/channels/{name}_reply"}},
                bindings={"nats": {"queue": f"memlane-{operation.worker}"}},
            )
    models = dict.fromkeys(ACCEPTED.values()) | {
        model: None for op in OPERATIONS.values() for model in (op.request, op.reply)
    }
    _, shared = models_json_schema(
        [(model, "validation") for model in models],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Untitled,
    )
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Memlane", "version": VERSION},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {"schemas": _for_asyncapi(shared["$defs"])},
    }
