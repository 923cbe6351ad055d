from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane.errors import InvalidRequest
from memlane_cli.commands.jobs import seconds
from memlane_core.domain.cron import check_cron, latest_slot, next_slot
from memlane_core.domain.state.stamp import Stamp
from memlane_scheduler.timetable import BuiltInIntervals, Timetable
from memlane_schemas.jobs import JobAdded, JobPaused, JobSpec
from memlane_schemas.memories import MemoryRetracted
from memlane_schemas.sleep import SleepFinished
from memlane_schemas.spaces import SpaceConfigured

HOUR = timedelta(hours=1)
NOON = datetime(2026, 6, 1, 12, 10, tzinfo=UTC)


def slots(cron, zone, start, count):
    plan, at = JobSpec(text="x", cron=cron, timezone=zone), datetime.fromisoformat(start)
    found = [at := next_slot(plan, at, at) for _ in range(count)]
    return [f"{slot.astimezone(ZoneInfo(zone)):%d %H:%M%z}" for slot in found]


def test_a_daily_job_keeps_its_wall_time_across_a_clock_change():
    assert slots("0 9 * * *", "Europe/Oslo", "2026-03-28T00:00Z", 2) == [
        "28 09:00+0100",
        "29 09:00+0200",
    ]


def test_a_time_that_the_clock_skips_still_comes_once():
    assert slots("30 2 * * *", "America/New_York", "2026-03-07T12:00Z", 2) == [
        "08 03:30-0400",
        "09 02:30-0400",
    ]


def test_a_time_that_the_clock_repeats_comes_once():
    assert slots("30 1 * * *", "America/New_York", "2026-10-31T12:00Z", 2) == [
        "01 01:30-0400",
        "02 01:30-0500",
    ]


def test_an_hourly_job_neither_stalls_nor_doubles_at_a_clock_change():
    assert slots("30 * * * *", "Europe/Oslo", "2026-10-25T00:00Z", 3) == [
        "25 02:30+0200",
        "25 02:30+0100",
        "25 03:30+0100",
    ]
    assert slots("30 * * * *", "Europe/Oslo", "2026-03-29T00:00Z", 2) == [
        "29 01:30+0100",
        "29 03:30+0200",
    ]


@given(
    cron=st.sampled_from(["*/20 * * * *", "30 2 * * *", "15,45 1-3 * * *", "0 0 * * sun"]),
    change=st.sampled_from(
        [
            ("Europe/Oslo", "2026-03-29T01:00Z"),
            ("Europe/Oslo", "2026-10-25T01:00Z"),
            ("Australia/Lord_Howe", "2026-04-04T15:00Z"),
            ("America/Santiago", "2026-09-06T04:00Z"),
        ]
    ),
    offset=st.integers(-9_000, 9_000),
)
def test_looking_back_and_looking_ahead_agree(cron, change, offset):
    plan = JobSpec(text="x", cron=cron, timezone=change[0])
    now = datetime.fromisoformat(change[1]) + timedelta(seconds=offset)
    before, after = latest_slot(plan, now, now), next_slot(plan, now, now)

    assert before <= now < after
    assert next_slot(plan, now, before) == after
    assert latest_slot(plan, now, after) == after


@pytest.mark.parametrize(
    "cron",
    ["* * * *", "* * * * * *", "61 * * * *", "0 0 30 2 *", "R * * * *", "@reboot", "a b c d e"],
)
def test_a_cron_that_cannot_run_is_refused(cron):
    with pytest.raises(InvalidRequest, match="cron: "):
        check_cron(cron, NOON)


def test_spans_are_read_as_people_type_them():
    typed = ["45s", "30 min", "1h30m", " 2 Days ", "1w"]
    assert [seconds(span, "--every") for span in typed] == [45, 1800, 5400, 172_800, 604_800]
    for span in ("30", "1.5h", "1 month", "-1h"):
        with pytest.raises(InvalidRequest, match="--every"):
            seconds(span, "--every")


def with_job(**when):
    timetable = Timetable(BuiltInIntervals(None, None, None), "ada")
    added = JobAdded(id="reminder-1", role="owner", text="x", **when)
    timetable.apply(added, Stamp(1, NOON, "owner"))
    return timetable


@pytest.mark.parametrize("when", [{"every": 3600}, {"cron": "10 * * * *"}, {"at": NOON + HOUR}])
def test_missed_slots_fire_once(when):
    timetable, back = with_job(**when), NOON + 100.5 * HOUR
    assert timetable.due("reminder-1", NOON + HOUR / 2) is None

    slot = timetable.due("reminder-1", back)
    timetable.came_due("reminder-1", slot, 2)

    assert slot == when.get("at", NOON + 100 * HOUR)
    assert timetable.due("reminder-1", back) is None


def test_slots_that_pass_during_a_pause_are_not_made_up():
    timetable = with_job(every=3600)
    timetable.apply(JobPaused(id="reminder-1", paused=True), Stamp(2, NOON, "owner"))
    assert timetable.due("reminder-1", NOON + 5 * HOUR) is None

    timetable.apply(JobPaused(id="reminder-1", paused=False), Stamp(3, NOON + 5.5 * HOUR, "owner"))

    assert timetable.next_due("reminder-1") == NOON + 6 * HOUR


def test_sleep_comes_only_when_there_is_something_new():
    timetable = Timetable(BuiltInIntervals(6 * 3600, None, 86_400), "ada")
    assert timetable.earliest() is None

    timetable.heard("a", 1, NOON)
    slot = timetable.next_due("sleep")
    assert NOON < slot <= NOON + 6 * HOUR
    timetable.came_due("sleep", slot, 2)
    assert timetable.next_due("sleep") is None

    timetable.heard("a", 3, slot + 13 * HOUR)
    assert timetable.next_due("sleep") == slot + 18 * HOUR
    by_hand = SleepFinished(task="sleep", started_at=slot, seconds=1, through=3)
    timetable.apply(by_hand, Stamp(4, slot + 14 * HOUR, "sleep"))
    assert timetable.next_due("sleep") is None


def after_a_run(quiet=None, **report):
    timetable = Timetable(BuiltInIntervals(6 * 3600, quiet, 86_400), "ada")
    timetable.heard("a", 1, NOON)
    finished = SleepFinished(task="sleep", started_at=NOON, seconds=1, through=1, **report)
    timetable.apply(finished, Stamp(2, NOON, "sleep"))
    return timetable


def test_an_idle_space_has_no_upkeep():
    assert after_a_run(idle=True).next_due("upkeep") is None


@pytest.mark.parametrize(
    "change", [None, MemoryRetracted(id="m"), SpaceConfigured(hot_turns=1)], ids=str
)
def test_upkeep_comes_within_a_day_of_any_change(change):
    timetable, later = after_a_run(idle=True), NOON + 1000 * HOUR

    if change:
        timetable.apply(change, Stamp(3, later, "owner"))
    else:
        timetable.heard("a", 3, later)

    assert (timetable.next_due("upkeep") - later).days == 0


def test_upkeep_goes_on_while_work_is_left_or_a_new_model_has_history_to_read():
    for timetable in (after_a_run(idle=False), after_a_run(quiet=120, idle=True)):
        assert (timetable.next_due("upkeep") - NOON).days == 0


def test_the_runs_of_many_spaces_are_spread_over_the_day():
    hours = Counter()
    for number in range(2400):
        timetable = Timetable(BuiltInIntervals(86_400, None, 86_400), f"user-{number}")
        timetable.heard("a", 1, NOON)
        hours.update(timetable.next_due(job).hour for job in ("sleep", "upkeep"))

    assert len(hours) == 24 and max(hours.values()) < 260


def test_a_busy_thread_does_not_hold_up_the_extraction_of_a_quiet_one():
    timetable, fired = Timetable(BuiltInIntervals(None, 120, None), "ada"), defaultdict(int)
    timetable.heard("quiet", 1, NOON)
    for minute in range(20):
        now = NOON + timedelta(minutes=minute)
        if minute < 10:
            timetable.heard("busy", minute + 2, now)
        if slot := timetable.due("extract", now):
            timetable.came_due("extract", slot, 0)
            fired[minute] += 1

    assert fired == {3: 1, 12: 1}


@pytest.mark.parametrize("nickname", ["@hourly", "@Daily", "@midnight", "@annually"])
def test_a_nickname_is_a_cron_line(nickname):
    check_cron(nickname, NOON)
    with pytest.raises(InvalidRequest, match="five fields"):
        check_cron("@reboot", NOON)
