"""Open WebUI keeps its connections in its own database, so its settings can only be printed."""

import json

from memlane.home import Home
from memlane_cli.connect.setup import Mode
from memlane_cli.keys import with_keys
from memlane_cli.render.output import note, say
from memlane_core.config.address import http_url
from memlane_core.transport.keys import Keys
from memlane_schemas.subjects import DEFAULT_SPACE

_NAME = "open-webui"


def connect(space: str | None, mode: Mode, as_json: bool) -> None:
    space = space or DEFAULT_SPACE

    async def revoke(keys: Keys) -> list[str]:
        ids = [each.id for each in await keys.all() if (each.name, each.space) == (_NAME, space)]
        for key_id in ids:
            await keys.revoke(key_id)
        return ids

    if mode == "undo":
        revoked = with_keys(revoke)
        say(json.dumps({"revoked": revoked}) if as_json else f"Keys revoked: {len(revoked)}")
        return
    key = "<add --install to make one>"
    if mode == "install":
        key, _ = with_keys(lambda keys: keys.create("agent", space, _NAME))
    settings = {
        "OPENAI_API_BASE_URL": f"{http_url(Home.from_environment())}/v1",
        "OPENAI_API_KEY": key,
        "ENABLE_FORWARD_USER_INFO_HEADERS": "true",
    }
    lines = "\n".join(f"{name}={value}" for name, value in settings.items())
    say(json.dumps(settings) if as_json else lines)
    note(
        "Give these to a new Open WebUI as its environment. In one that has run before, enter the "
        "URL and key under Admin Settings, Connections. Everyone who uses that connection shares "
        f"the space {space}."
    )
