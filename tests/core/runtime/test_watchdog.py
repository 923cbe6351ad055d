"""Which deaths count against an event."""

from types import SimpleNamespace

import pytest

from memlane.home import Home
from memlane_core.runtime import watchdog


@pytest.mark.parametrize(
    ("succeeds_at", "expected"), [("fold", []), ("embed", [("ada", 4)]), (None, [("ada", 4)])]
)
async def test_only_deaths_in_a_row_set_an_event_aside(
    tmp_path, monkeypatch, succeeds_at, expected
):
    monkeypatch.setattr(watchdog, "_notes", None)
    aside, home = [], Home(tmp_path)

    async def set_aside(space, sequence):
        aside.append((space, sequence))

    watching = watchdog.Watchdog(SimpleNamespace(id="log", set_aside=set_aside), home, "recall")
    for death in range(3):
        (home.run / "working-on/log/recall" / f"{death}.note").write_text("ada 4 fold 1")
        await watching.review()
        if succeeds_at:
            with watchdog.working_on("ada", 4, succeeds_at):
                pass

    assert aside == expected
