"""Writes the schema files and reference pages: `./run generate`. A test fails when they drift."""

import json
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import duckdb
import typer.main
from fastapi import FastAPI

from docs import schema_documents as documents
from memlane_cli.commands import application
from memlane_cli.stack.workers import NAMES
from memlane_core.config.address import Address
from memlane_core.config.settings import Settings
from memlane_gateway import openapi
from memlane_ingest.projection.database import create_tables
from memlane_schemas import VERSION, limits
from memlane_schemas.operations import OPERATIONS

ROOT = Path(__file__).parent.parent
FOLDERS = ("schemas/generated", "docs/reference")


def page(title, introduction, sections):
    note = "<!-- Written by `./run generate`. -->"
    return "\n\n".join([note, f"# {title}", introduction, *sections]) + "\n"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell or "").replace("|", "\\|") for cell in line) + " |"
        for line in lines
    )


def type_name(schema):
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(type_name(option) for option in options if option.get("type") != "null")
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if schema.get("type") == "array":
        return f"list of {type_name(schema['items'])}"
    if schema.get("format") == "date-time":
        return "time"
    return schema.get("type") or schema.get("$ref", "any").rpartition("/")[2]


def fields(model, heading):
    schema = documents.json_schema(model)
    required = schema.get("required", ()) if heading == "Request" else ()
    ordered = sorted(schema["properties"].items(), key=lambda item: item[0] not in required)
    rows = []
    for name, field in ordered:
        default = field.get("default") if heading == "Request" else None
        stated = "" if default in (None, []) else f" Default: `{json.dumps(default)}`."
        meaning = "Required. " * (name in required) + field.get("description", "") + stated
        rows.append((f"`{name}`", type_name(field), meaning.strip()))
    return table((heading, "Type", ""), rows) if rows else f"{heading}: `{{}}`."


def operations_page():
    sections = [
        "\n\n".join(
            [
                f"## {name}",
                operation.summary + " Owner only." * ("agent" not in operation.roles),
                fields(operation.request, "Request"),
                fields(operation.reply, "Reply"),
            ]
        )
        for name, operation in OPERATIONS.items()
    ]
    introduction = (
        "Each is a method of the Python client, a NATS request to `memlane.api.<space>.<name>` or "
        "`memlane.owner.<space>.<name>`, and `POST /v1/spaces/<space>/<name>`. Times are RFC 3339. "
        "Nested types are in [the JSON Schemas](../../schemas/generated)."
    )
    return page("Operations", introduction, sections)


def commands_page():
    def sections(command, path, parent):
        context = typer.Context(command, info_name=path[-1], parent=parent, terminal_width=96)
        if parent:
            yield f"## {' '.join(path[1:])}\n\n```text\n{command.get_help(context)}\n```"
        for name, below in sorted(getattr(command, "commands", {}).items()):
            if not below.hidden:
                yield from sections(below, [*path, name], context)

    root = typer.main.get_command(application())
    introduction = "In a checkout, write `./run` for `memlane`."
    return page("Commands", introduction, list(sections(root, ["memlane"], None)))


# Each setting is listed under the first topic that has the start of its name.
SETTING_TOPICS = {
    "The language model": ("model",),
    "Sleep": ("auto_sleep", "daily_tokens", "quiet_seconds", "sleep", "upkeep"),
    "Search": ("embedder", "rerank", "ranker"),
    "HTTP and the chat proxy": ("http", "proxy"),
    "The assistant": ("assistant", "discord"),
    "An outside NATS server": ("nats", "stream"),
    "Storage, resources and diagnostics": ("",),
}


def settings_page():
    for name in NAMES:
        if find_spec(f"memlane_{name}.settings"):
            import_module(f"memlane_{name}.settings")
    declared = dict(Address.model_fields)
    for own in Settings.__subclasses__():
        declared |= own.model_fields
    rows = {topic: [] for topic in SETTING_TOPICS}
    for name, field in sorted(declared.items()):
        topic = next(topic for topic, starts in SETTING_TOPICS.items() if name.startswith(starts))
        has_default = not field.default_factory and field.default not in (None, "", ())
        default = f"`{field.default}`" if has_default else ""
        rows[topic].append((f"`MEMLANE_{name.upper()}`", default, field.description))
    introduction = (
        "Memlane works without any setting. "
        "`MEMLANE_HOME` is the folder for all state; it defaults to your user data folder. Set the "
        "rest in the environment, or as `NAME=value` lines in `settings.env` in that folder. "
        "Workers read them when they start, and `up` refuses a name in that file that it does not "
        "know. The hook has [settings of its own](../connect/hooks.md#switches)."
    )
    stated = [(name, f"{value:,}") for name, value in vars(limits).items() if name.isupper()]
    headings = ("Setting", "Default", "Meaning")
    sections = [
        *(f"## {topic}\n\n{table(headings, own)}" for topic, own in rows.items()),
        "## Limits",
        "Input past a limit is refused with a message that names it.",
        table(("Limit", "Value"), [(name.lower().replace("_", " "), n) for name, n in stated]),
    ]
    return page("Settings", introduction, sections)


def tables_page():
    with duckdb.connect() as connection:
        create_tables(connection)
        described = connection.execute(
            """SELECT table_name, comment FROM duckdb_tables()
               UNION ALL SELECT view_name, comment FROM duckdb_views() WHERE NOT internal
               ORDER BY 1"""
        ).fetchall()
        sections = []
        for name, comment in described:
            columns = connection.execute(
                """SELECT '`' || column_name || '`', data_type, comment FROM duckdb_columns()
                   WHERE table_name = ? AND NOT internal ORDER BY column_index""",
                [name],
            ).fetchall()
            body = "Columns: " + ", ".join(column[0] for column in columns) + "."
            if any(column[2] for column in columns):
                body = table(("Column", "Type", ""), columns)
            sections.append(f"## {name}\n\n{comment}\n\n{body}")
    return page("Tables", "What `memlane sql` and a snapshot hold.", sections)


def files():
    schemas = documents.json_schemas() | {"asyncapi.json": documents.asyncapi()}
    # Without routes it describes the operations alone. The TypeScript client is typed from it.
    schemas["openapi.json"] = openapi.document(FastAPI(title="Memlane", version=VERSION))
    return {
        f"schemas/generated/{name}": json.dumps(document, indent=1, ensure_ascii=False) + "\n"
        for name, document in schemas.items()
    } | {
        "docs/reference/operations.md": operations_page(),
        "docs/reference/commands.md": commands_page(),
        "docs/reference/settings.md": settings_page(),
        "docs/reference/tables.md": tables_page(),
    }


def on_disk():
    found = (file for folder in FOLDERS for file in (ROOT / folder).rglob("*") if file.is_file())
    return {str(file.relative_to(ROOT)): file.read_text(encoding="utf-8") for file in found}


if __name__ == "__main__":
    wanted = files()
    for name in on_disk().keys() - wanted.keys():
        (ROOT / name).unlink()
    for name, text in wanted.items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8")
