"""The knowledge graph of the MCP reference memory server."""

from collections.abc import Iterator

from memlane_core.base.json_values import Object, name, names, objects
from memlane_core.transfer.importing.formats.shapes import UNKNOWN_SHAPE, Format, each
from memlane_core.transfer.importing.items import ImportedLink, ImportedMemory, Item


def _entity(line: Object) -> Iterator[Item]:
    title, kind = name(line.get("name")), name(line.get("entityType"))
    handle = f"mcp:{title}"
    match kind.lower():
        case "person" | "user":
            yield ImportedMemory(title, "person", handle=handle)
        case "project":
            yield ImportedMemory(title, "project", handle=handle)
        case _:
            yield ImportedMemory(f"{title} ({kind})" if kind else title, handle=handle)
    for observation in names(line.get("observations")):
        own = f"{handle}\n{observation}"
        yield ImportedMemory(f"{title}: {observation}", "observation", handle=own)
        yield ImportedLink(own, handle, "about")


def _relation(line: Object) -> ImportedLink:
    relation = "_".join(name(line.get("relationType")).lower().split()) or "about"
    return ImportedLink(f"mcp:{name(line.get('from'))}", f"mcp:{name(line.get('to'))}", relation)


def _read(line: Object) -> Iterator[Item]:
    kind = name(line.get("type")).lower()
    if kind == "entity" and name(line.get("name")):
        yield from _entity(line)
    elif kind == "relation":
        yield _relation(line)
    # This is the whole graph, as the server's `read_graph` tool returns it.
    elif "entities" in line:
        for entity in objects(line["entities"]):
            yield from _read(entity | {"type": "entity"})
        yield from map(_relation, objects(line.get("relations")))
    else:
        yield UNKNOWN_SHAPE


def _recognises(line: Object) -> bool:
    marks = {"entityType", "observations", "relationType"}
    return {"entities", "relations"} <= line.keys() or (
        "type" in line and bool(marks & line.keys())
    )


FORMAT = Format(
    "mcp-memory", "MCP memory server", _recognises, each(_read), holds="memories", is_graph=True
)
