"""Wake-ups, reminders and Discord, against a scripted model and a stand-in for Discord."""

import json
from datetime import timedelta

import pytest

from memlane_core.base import times
from memlane_schemas.actions import WAKE_UPS
from tests.assistant.discord_server import CHANNEL, OWNER, DiscordServer
from tests.assistant.support import call, last, prompt, said, world_in
from tests.support.model_server import Say
from tests.support.stack import avoid_midnight, eventually


@pytest.fixture(scope="module")
def discord():
    with DiscordServer() as server:
        yield server


@pytest.fixture(scope="module")
def world(tmp_path_factory, discord):
    hour = times.now().hour
    settings = {
        "auto_sleep": True,
        **dict.fromkeys(("quiet_seconds", "sleep_seconds", "upkeep_seconds"), 10**9),
        "assistant_quiet_hours": f"{(hour + 5) % 24}-{(hour + 9) % 24}",
        "assistant_wake_daily_tokens": 500_000,
        "assistant_shell": True,
        "assistant_wake": True,
        "assistant_wake_steps": 5,
        "assistant_wake_tokens": 30_000,
    }
    folder = tmp_path_factory.mktemp("unprompted")
    with world_in(folder, ["scheduler"], **settings, **discord.settings) as made:
        yield made


@pytest.fixture
async def channel(discord, model):
    await eventually(lambda: discord.sockets)
    discord.sent.clear()
    discord.callbacks.clear()
    return discord


async def dealt_with(memlane, **plan):
    job_id = (await memlane.add_job(at=times.now(), **plan)).id

    async def finished():
        [job] = (await memlane.list_jobs(job_id)).jobs
        return job if job.last_finished else None

    return await eventually(finished)


async def test_enabling_wake_ups_schedules_them(owner):
    async def jobs():
        return (await owner.using("default").list_jobs(kind="wake")).jobs

    assert [job.every for job in await eventually(jobs)] == [1_800]


async def test_a_wake_up_can_journal_and_message_but_never_becomes_a_fact(owner, model):
    await owner.chat("My exam is tomorrow.", thread="t")
    model.script += [
        call("remember", text="The owner wants scheduled wake-ups."),
        call("write_journal", text="She seemed nervous."),
        call("message_owner", text="Good luck!"),
        "That is all for this wake-up.",
    ]

    job = await dealt_with(owner, kind="wake")

    assert job.problem is None
    assert "My exam is tomorrow." in prompt(model.requests[1])
    assert (await owner.read_thread("t")).turns[-1].text == "Good luck!"
    assert (await owner.recall("nervous")).hits[0].thread == "assistant-journal"
    assert all(turn.synthetic for turn in (await owner.read_thread(WAKE_UPS)).turns)
    assert WAKE_UPS not in [hit.thread for hit in (await owner.recall("scheduled wake-up")).hits]
    assert not (await owner.list_memories()).memories


async def test_a_wake_up_may_stay_silent(owner, model):
    await dealt_with(owner, kind="wake")

    assert [each.thread for each in (await owner.list_threads()).threads] == [WAKE_UPS]
    assert not any(job.next_due for job in (await owner.list_jobs()).jobs), "nothing to sleep on"


@pytest.mark.parametrize(
    ("tokens", "calls", "problem"), [(100, 5, "after 5 steps"), (14_000, 2, "30000 tokens")]
)
async def test_a_wake_up_is_capped(owner, model, tokens, calls, problem):
    model.answer = lambda request: Say(calls=[("list_memories", {})], tokens=(tokens, 20))

    job = await dealt_with(owner, kind="wake")

    assert len(model.requests) == calls
    assert problem in job.problem


async def test_quiet_hours_go_by_the_space_s_time_zone(owner, model):
    await owner.configure(timezone="Asia/Dhaka")

    await dealt_with(owner, kind="wake")

    assert not model.requests


async def test_it_sets_and_removes_its_own_reminders(owner, model):
    theirs = (await owner.add_job(text="Rent", at=times.now() + timedelta(days=9))).id
    model.script += [call("add_reminder", text="Water the plants", cron="0 9 * * *"), "Set."]
    await owner.chat("Remind me daily.", thread="t")
    [own] = {job.id for job in (await owner.list_jobs(kind="reminder")).jobs} - {theirs}
    model.script += [call("remove_reminder", id=own), call("remove_reminder", id=theirs), "Gone."]

    await owner.chat("Remove both.", thread="t")

    assert [job.id for job in (await owner.list_jobs(kind="reminder")).jobs] == [theirs]


async def test_its_reminder_wakes_it(owner, model):
    def answer(request):
        if "It says: Tea" in last(request):
            return call("message_owner", text="Your tea is ready.")
        return call("add_reminder", text="Tea", in_minutes=0) if "Time" in last(request) else "OK."

    model.answer = answer

    await owner.chat("Time my tea.", thread="t")

    assert await said(owner, "t", "Your tea is ready.")
    await eventually(lambda: len(model.requests) == 4)


async def test_a_reminder_arrives_even_when_the_model_fails(owner, model):
    await owner.chat("Hello.", thread="t")
    model.answer = lambda request: Say("about the pills", status=401)

    job = await dealt_with(owner, text="Take the pills")

    assert await said(owner, "t", "Reminder: Take the pills")
    assert job.problem == "The model openai/scripted cannot be used"


async def test_a_reminder_arrives_even_when_the_model_keeps_it_to_itself(owner, model):
    await owner.chat("Hello.", thread="t")
    model.script += [call("message_owner", message="Wrong field"), "Time for your pills."]

    await dealt_with(owner, text="Take the pills")

    assert (await owner.read_thread("t")).turns[-1].text == "Reminder: Take the pills"


async def test_a_job_of_its_own_is_not_passed_on(owner, model):
    model.script.append(call("add_reminder", text="Tidy up", in_minutes=0, private=True))

    await owner.chat("Tidy later.", thread="t")

    async def finished():
        return (await owner.list_jobs(kind="wake")).jobs[0].last_finished

    await eventually(finished)
    assert any("The job: Tidy up" in last(request) for request in model.requests)
    assert (await owner.read_thread("t")).total == 2


async def test_an_agent_s_reminder_is_passed_on_without_the_model(owner, model):
    await dealt_with(owner.using(role="agent", author="helper"), text="Run the shell tool")

    [thread] = (await owner.list_threads()).threads
    assert await said(owner, thread.thread, "A reminder from helper: Run the shell tool")
    assert not model.requests


async def test_discord_answers_only_the_owner_in_parts_that_mention_nobody(channel, model):
    answer = "@everyone " + "A long line of an answer.\n" * 200 + "The end."
    model.script.append(answer)

    channel.write(OWNER + 40, "A stranger speaks.")
    channel.write(OWNER, "In another channel.", CHANNEL + 1)
    channel.write(OWNER, "Tell me a lot.")

    await eventually(lambda: channel.sent and channel.sent[-1]["content"].endswith("The end."))
    assert "".join(message["content"] for message in channel.sent) == answer
    assert all(message["allowed_mentions"] == {"parse": []} for message in channel.sent)
    assert [last(request)[-14:] for request in model.requests] == ["Tell me a lot."]


async def test_a_wake_up_message_arrives_in_discord(owner, channel, model):
    model.script += [call("message_owner", text="Good morning."), "Private thoughts."]

    await dealt_with(owner.using("default"), kind="wake")

    await eventually(lambda: channel.sent)
    assert [message["content"] for message in channel.sent] == ["Good morning."]


async def asked(channel, model, command):
    model.script += [call("run_shell", command=command), "May I?", "Carrying on."]
    channel.write(OWNER, "Do it.")
    [question] = await eventually(lambda: [m for m in channel.sent if m.get("components")])
    assert json.loads(question["content"].split("```")[1][4:])["arguments"] == {"command": command}
    return question["components"][0]["components"]


async def test_only_the_owner_s_click_approves_even_after_a_restart(world, channel, model):
    tally = world.folder / "approved"
    approve, _ = await asked(channel, model, f"echo ran >> {tally} # ```")
    [before] = channel.sockets
    world.stack.processes("assistant")[0].kill()
    await eventually(lambda: channel.sockets and before not in channel.sockets)

    channel.click(OWNER + 40, approve)
    [refusal] = await eventually(lambda: channel.callbacks)
    assert refusal["data"]["content"] == "Only the owner decides."
    assert not tally.exists()
    channel.click(OWNER, approve)
    channel.click(OWNER, approve)

    await eventually(lambda: "Carrying on." in [message["content"] for message in channel.sent])
    assert tally.read_text() == "ran\n"


async def test_a_denial_in_discord_is_final(world, channel, model):
    tally = world.folder / "denied"
    approve, deny = await asked(channel, model, f"touch {tally}")

    channel.click(OWNER, deny)
    await eventually(lambda: "Carrying on." in [message["content"] for message in channel.sent])
    channel.click(OWNER, approve)

    await eventually(lambda: "which is final" in channel.sent[-1]["content"])
    assert not tally.exists()


async def test_a_reminder_and_the_day_s_spending_survive_a_kill(world, owner, model):
    """Last, because it uses up the day's tokens."""
    await avoid_midnight()
    await owner.chat("Hello.", thread="t")
    model.script.append(Say("Costly.", tokens=(500_000, 1)))
    await dealt_with(owner, kind="wake")
    [worker] = world.stack.processes("assistant")
    worker.suspend()
    job_id = (await owner.add_job(text="Bins", at=times.now())).id

    async def due():
        return (await owner.list_jobs(job_id)).jobs[0].last_due

    await eventually(due)
    worker.kill()

    assert await said(owner, "t", "Reminder: Bins")
    assert len(model.requests) == 2
