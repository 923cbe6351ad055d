"""The pure parts, with no stack."""

import json
import re
from datetime import UTC, datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane.errors import Conflict, InvalidRequest
from memlane.home import Home
from memlane_assistant import transcript
from memlane_assistant.discord import messages as discord_text
from memlane_assistant.settings import AssistantSettings, is_quiet
from memlane_assistant.wake_ups import reminder_text
from memlane_core.domain.decide import DecisionContext, decide
from memlane_core.domain.state import State
from memlane_core.domain.state.stamp import Stamp
from memlane_schemas.actions import ClaimAction, FinishAction, ProposeAction, WaitingAction
from memlane_schemas.jobs import Job
from memlane_schemas.proposals import Action, Approve, Reject
from memlane_schemas.turns import TurnView

NOW = datetime(2026, 3, 1, tzinfo=UTC)


@given(st.lists(st.sampled_from(["approve", "deny", "claim", "expire", "wait"]), max_size=12))
def test_an_action_is_claimed_at_most_once_and_only_if_approved_in_time(steps):
    state, now, claims = State(), NOW, []

    def carry_out(command):
        decision = decide(
            state, command, DecisionContext(now, "owner", "owner", "a", lambda *_: True)
        )
        for change in decision.changes:
            state.apply(change, Stamp(1, now, "owner"))

    action = Action(tool="t", arguments={}, thread="t", expires_at=NOW + timedelta(hours=1))
    carry_out(ProposeAction(action=action))
    commands = {
        "approve": Approve(id="a"),
        "deny": Reject(id="a"),
        "claim": ClaimAction(id="a"),
        "expire": FinishAction(id="a", ending="expired"),
    }
    for number, step in enumerate(steps):
        try:
            if step == "wait":
                now += timedelta(hours=1)
            else:
                carry_out(commands[step])
                claims += [number] * (step == "claim")
        except Conflict:
            pass

    in_time = "".join(step[0] for step in steps if step != "expire").partition("w")[0]
    assert len(claims) == bool(re.match("c*a.*c", in_time))


def test_quiet_hours_may_span_midnight():
    hours = [hour for hour in range(24) if is_quiet("22:00 - 2:30", time(hour))]

    assert hours == [0, 1, 2, 22, 23]
    assert [hour for hour in range(24) if is_quiet("13-15", time(hour))] == [13, 14]
    assert not is_quiet("", time(3))


@pytest.mark.parametrize("hours", ["night", "25:00-07:00", "7-7"])
def test_bad_quiet_hours_are_named(tmp_path, monkeypatch, hours):
    monkeypatch.setenv("MEMLANE_ASSISTANT_QUIET_HOURS", hours)

    with pytest.raises(InvalidRequest, match="MEMLANE_ASSISTANT_QUIET_HOURS"):
        AssistantSettings.load(Home(tmp_path))


@given(st.lists(st.tuples(st.sampled_from(["a", "😀", " ", "\n", "```py\n"]), st.integers(1, 900))))
def test_discord_parts_fit_and_lose_nothing(runs):
    text = "".join(piece if "`" in piece else piece * count for piece, count in runs)

    parts = discord_text.split(text)

    def bare(words):
        return re.sub(r"[\s`py]", "", words)

    assert all(0 < len(part.encode("utf-16-le")) <= 4_000 for part in parts)
    assert all(part.count("```") % 2 == 0 for part in parts)
    assert bare("".join(parts)) == bare(text)


@given(st.dictionaries(st.text(), st.text(), max_size=3))
def test_a_call_is_shown_exactly_with_nothing_hidden(arguments):
    action = WaitingAction(id="a", tool="t", arguments=arguments, thread="t", expires_at=NOW)

    assert json.loads(action.spelt_out()) == {"tool": "t", "arguments": arguments}
    assert action.spelt_out().replace("\n", "").isprintable()


@given(st.lists(st.integers(1, 2_000), max_size=30), st.integers(-1, 30))
def test_every_turn_is_summarised_or_shown(sizes, through):
    fixed = {"thread": "t", "role": "user", "speaker": None, "at": NOW, "project": None}
    turns = [
        TurnView(**fixed, id=str(n), text="x" * size, synthetic=False, position=n)
        for n, size in enumerate(sizes)
    ]

    to_summarise, shown = transcript.split(turns, str(through), 1_000)

    covered = turns[: through + 1] if through < len(turns) else []
    assert {turn.id for turn in (*covered, *to_summarise, *shown)} == {turn.id for turn in turns}
    assert sum(transcript.size(turn.text) for turn in shown) <= 1_000


def test_a_late_reminder_says_when_it_was_due():
    job = Job.model_construct(text="Leave now", last_due=NOW, timezone="Asia/Tokyo")

    assert reminder_text(job, NOW + timedelta(minutes=1)) == "Leave now"
    assert "due on Sun 2026-03-01 at 09:00 JST" in reminder_text(job, NOW + timedelta(hours=1))
