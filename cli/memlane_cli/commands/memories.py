"""Commands that store, change and read memories."""

from typing import Annotated

import typer

from memlane_cli import session
from memlane_cli.options import (
    Cursor,
    Json,
    KnownAt,
    Limit,
    Project,
    Reason,
    Space,
    ValidAt,
)
from memlane_cli.render import memories, output

app = typer.Typer()
Id = Annotated[str, typer.Argument(metavar="ID", help="A memory's id.")]
Key = Annotated[str | None, typer.Option(help="The changing attribute, such as ada.employer.")]


def _many(name: str, meaning: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, help=f"{meaning} May be repeated.")
    return option


@app.command()
def remember(
    text: str,
    space: Space = None,
    kind: Annotated[
        str | None, typer.Option(help="fact, preference, decision, lesson, incident, runbook, ...")
    ] = None,
    rationale: Annotated[str | None, typer.Option(help="Why. A decision needs one.")] = None,
    project: Project = None,
    key: Key = None,
    supersedes: Annotated[str | None, typer.Option(help="The memory that this corrects.")] = None,
    valid_from: Annotated[str | None, typer.Option(help="When it became true.")] = None,
    valid_to: Annotated[str | None, typer.Option(help="When it stopped being true.")] = None,
    importance: Annotated[
        float | None, typer.Option(help="How much it matters, from 0 to 1.")
    ] = None,
    cause: Annotated[str | None, typer.Option(help="What caused an incident.")] = None,
    fix: Annotated[str | None, typer.Option(help="What fixed an incident.")] = None,
    steps: Annotated[list[str] | None, _many("--step", "A step of a runbook.")] = None,
    rejected_options: Annotated[
        list[str] | None, _many("--rejected", "An option turned down.")
    ] = None,
    aliases: Annotated[
        list[str] | None, _many("--alias", "Another name of a person or project.")
    ] = None,
    tags: Annotated[list[str] | None, _many("--tag", "A label.")] = None,
    metadata: Annotated[
        str | None, typer.Option(metavar="JSON", help="Your own values, as a flat object.")
    ] = None,
    sources: Annotated[
        list[str] | None, _many("--source", "A URL, a memory's id, or THREAD/TURN.")
    ] = None,
    author: Annotated[str | None, typer.Option(help="Who says so.")] = None,
    request_id: Annotated[
        str | None, typer.Option(help="A repeat with this id does nothing.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Store a memory."""
    fields = session.given(
        kind=kind,
        rationale=rationale,
        project=project,
        key=key,
        supersedes=supersedes,
        valid_from=session.moment(valid_from, "--valid-from"),
        valid_to=session.moment(valid_to, "--valid-to"),
        importance=importance,
        cause=cause,
        fix=fix,
        steps=steps,
        rejected_options=rejected_options,
        aliases=aliases,
        tags=tags,
        metadata=session.parsed(metadata, "--metadata"),
        sources=sources and list(map(memories.source, sources)),
        author=author,
        request_id=request_id,
    )
    stored = session.run(space, lambda memlane: memlane.remember(text, **fields))
    output.show(stored, as_json, memories.describe_remembered)


@app.command()
def correct(
    id: Id,
    text: Annotated[str | None, typer.Argument(help="Default: the same words.")] = None,
    space: Space = None,
    valid_from: Annotated[str | None, typer.Option(help="When it really became true.")] = None,
    valid_to: Annotated[str | None, typer.Option(help="When it stopped, or will stop.")] = None,
    rationale: Annotated[str | None, typer.Option(help="Why it is so.")] = None,
    key: Key = None,
    clear: Annotated[list[str] | None, _many("--clear", "A field to empty, as valid_to.")] = None,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    """Fix a memory's words or dates, or give it an end."""
    fields = session.given(
        text=text,
        valid_from=session.moment(valid_from, "--valid-from"),
        valid_to=session.moment(valid_to, "--valid-to"),
        rationale=rationale,
        key=key,
        clear=clear,
        reason=reason,
    )
    done = session.run(space, lambda memlane: memlane.correct(id, **fields))
    said = f"{id} says that already." if done.id == id else f"Corrected {id}; it is now {done.id}."
    output.show(done, as_json, lambda _: output.say(said))


@app.command()
def retract(id: Id, space: Space = None, reason: Reason = None, as_json: Json = False) -> None:
    """Withdraw a memory, so that what it replaced holds again. `restore` undoes it."""
    session.change(
        space, lambda memlane: memlane.retract(id, reason=reason), as_json, f"Retracted {id}."
    )


@app.command()
def restore(id: Id, space: Space = None, reason: Reason = None, as_json: Json = False) -> None:
    """Undo a memory's retraction, correction, merge or archiving."""
    session.change(
        space, lambda memlane: memlane.restore(id, reason=reason), as_json, f"Restored {id}."
    )


@app.command()
def pin(
    id: Id,
    space: Space = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let it fade again.")] = False,
    as_json: Json = False,
) -> None:
    """Keep a memory from fading."""
    done = f"{'Unpinned' if undo else 'Pinned'} {id}."
    session.change(space, lambda memlane: memlane.pin(id, pinned=not undo), as_json, done)


@app.command("list")
def list_(
    space: Space = None,
    kind: Annotated[str | None, typer.Option(help="Only this kind.")] = None,
    project: Project = None,
    tag: Annotated[str | None, typer.Option(help="Only with this tag.")] = None,
    topic: Annotated[str | None, typer.Option(help="Only on this topic.")] = None,
    key: Key = None,
    status: Annotated[
        str, typer.Option(help="current, all, active, superseded, retracted or archived.")
    ] = "current",
    valid_at: ValidAt = None,
    known_at: KnownAt = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    as_json: Json = False,
) -> None:
    """List memories, latest first."""
    fields = session.given(
        kind=kind,
        project=project,
        tag=tag,
        topic=topic,
        key=key,
        status=status,
        valid_at=session.moment(valid_at, "--valid-at"),
        known_at=session.moment(known_at, "--known-at"),
        cursor=cursor,
    )
    session.look_up(
        space,
        lambda memlane: memlane.list_memories(limit=limit, **fields),
        as_json,
        memories.describe_page,
        lambda found: found.memories,
    )


@app.command()
def get(id: Id, space: Space = None, as_json: Json = False) -> None:
    """Show one memory in full."""
    found = session.run(space, lambda memlane: memlane.get_memory(id))
    output.show(found, as_json, memories.describe_memory)


@app.command()
def history(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="A memory's id.")] = None,
    space: Space = None,
    key: Key = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Show a memory's chain of versions, with reasons."""
    found = session.run(space, lambda memlane: memlane.history(id, key=key, project=project))
    output.show(found, as_json, memories.describe_history)
