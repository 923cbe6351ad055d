"""Commands by which the owner governs a space."""

from typing import Annotated, Literal

import typer

from memlane_cli import session
from memlane_cli.options import Json, Reason, Space
from memlane_cli.render import output

app = typer.Typer()
Id = Annotated[str, typer.Argument(metavar="ID", help="A proposal's id, or a group's name.")]


@app.command()
def configure(
    space: Space = None,
    policy: Annotated[
        Literal["auto", "review"] | None, typer.Option(help="Under review, agents only propose.")
    ] = None,
    recall_turns: Annotated[
        bool | None, typer.Option("--recall-turns/--no-recall-turns", help="Give turns as hits.")
    ] = None,
    hot_turns: Annotated[int | None, typer.Option(help="How many turns keep vectors.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Such as Europe/Oslo.")] = None,
    owner_name: Annotated[
        str | None, typer.Option(help="Your name as a speaker in chats between people.")
    ] = None,
    shared: Annotated[
        bool | None, typer.Option("--shared/--no-shared", help="Let anyone read it with --also.")
    ] = None,
    retention_days: Annotated[
        int | None, typer.Option(help="Erase turns older than this for good; 0 keeps them.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Change a space's settings, and show them."""
    fields = session.given(
        policy=policy,
        recall_turns=recall_turns,
        hot_turns=hot_turns,
        timezone=timezone,
        owner_name=owner_name,
        shared=shared,
        retention_days=retention_days,
    )
    if fields:
        session.run(space, lambda memlane: memlane.configure(**fields))
    now = session.run(space, lambda memlane: memlane.describe())
    output.show(now, as_json, lambda _: output.table(("", ""), now))


@app.command()
def review(
    space: Space = None,
    only_list: Annotated[bool, typer.Option("--list", help="Show the queue and stop.")] = False,
    as_json: Json = False,
) -> None:
    """Go through the proposals that wait for you, and approve, edit or reject each."""
    from memlane_cli import review

    if as_json or only_list:
        review.show_queue(space, as_json)
    else:
        review.walk(space)


@app.command()
def approve(
    id: Id,
    space: Space = None,
    text: Annotated[str | None, typer.Option(help="Approve it with this text instead.")] = None,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    """Approve a proposal or group, or overrule a rejection."""
    session.change(
        space, lambda memlane: memlane.approve(id, text=text, reason=reason), as_json, "Approved."
    )


@app.command()
def reject(id: Id, space: Space = None, reason: Reason = None, as_json: Json = False) -> None:
    """Reject a proposal or group. An agent that proposes it again is told the reason."""
    session.change(space, lambda memlane: memlane.reject(id, reason=reason), as_json, "Rejected.")
