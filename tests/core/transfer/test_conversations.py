"""Each format of conversation, with the traps that its real files hold."""

import json
import shutil
from collections import Counter
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from memlane import InvalidRequest
from memlane_core.capture import identity
from memlane_core.transfer.importing.run import ImportOptions, import_path
from tests.support.gateway import said as threads
from tests.support.transfer import (
    JSON_SAMPLES,
    SAMPLES,
    published,
    read_lines,
    reasons,
    records,
    said,
    write_lines,
)

CONVERSATIONS = {
    "chatgpt.json": [
        ("user", "Why is my rye loaf flat?"),
        ("assistant", "Rye has little gluten."),
        ("user", "Remember that I avoid sesame."),
        ("assistant", "Noted."),
        ("user", "Name a café in Tromsø."),
        ("assistant", "Try the one by the harbour."),
    ],
    "claude.json": [("user", "How often do I water a fern?"), ("assistant", "Twice a week.")],
    "claude-code.jsonl": [
        ("user", "Fix the pump timer."),
        ("assistant", "Reading it."),
        ("user", "Use minutes."),
        ("assistant", "It counted seconds.\n\nIt now counts minutes."),
        ("user", "yes"),
        ("user", "yes"),
    ],
    "codex.jsonl": [
        ("user", "Add a frost alarm."),
        ("assistant", "It rings below two degrees."),
        ("user", "Make it three."),
        ("assistant", "Done."),
        ("user", "Thanks."),
    ],
    "open-webui.json": [
        ("user", "When is low tide?"),
        ("assistant", "At noon."),
        ("user", "And tomorrow?"),
        ("assistant", "At one."),
    ],
    "sillytavern.jsonl": [
        ("user", "I open the gate."),
        ("assistant", "The hinges sing."),
        ("user", "I light a lamp."),
    ],
    "messages.json": [("user", "Convert 3 miles."), ("assistant", "4.83 km.")],
}


@pytest.mark.parametrize("sample", CONVERSATIONS)
async def test_only_the_visible_conversation_is_imported_whatever_the_files_name(
    owner, sample, tmp_path
):
    report = await import_path(owner, shutil.copyfile(SAMPLES / sample, tmp_path / "download.dat"))

    assert await said(owner) == CONVERSATIONS[sample]
    assert report.turns.imported == len(CONVERSATIONS[sample])


async def test_importing_again_appends_nothing(owner):
    first = await import_path(owner, SAMPLES)
    before = await records(owner)

    again = await import_path(owner, SAMPLES)

    assert len(first.formats) >= 11
    assert await records(owner) == before
    assert again.position >= before[-1].position
    for kind in ("turns", "memories", "links"):
        counts = getattr(again, kind)
        assert (counts.imported, counts.known) == (0, getattr(first, kind).imported)


@pytest.mark.parametrize("sample", JSON_SAMPLES)
async def test_a_dry_run_counts_the_same_and_writes_nothing(owner, sample):
    preview = await import_path(owner, SAMPLES / sample, ImportOptions(dry_run=True))
    assert await records(owner) == []

    done = await import_path(owner, SAMPLES / sample)

    assert (preview.turns, preview.memories, preview.links) == (
        done.turns,
        done.memories,
        done.links,
    )


async def test_original_times_are_kept_and_missing_ones_are_marked(owner):
    report = await import_path(owner, SAMPLES / "chatgpt.json")

    times = [(turn.at.timestamp() - 1.7e9, turn.at_inferred) for _, turn in await published(owner)]
    assert times == [(10, False), (14, False), (14, True), (22, False), (900, True), (900, False)]
    assert reasons(report)["a conversation marked in ChatGPT as not to be remembered"] == 1
    assert any("newest was taken" in warning for warning in report.warnings)


async def test_chatgpts_own_memory_and_instructions_wait_for_review(owner):
    report = await import_path(owner, SAMPLES / "chatgpt.json")

    waiting = [proposal.changes[0].memory for proposal in (await owner.list_proposals()).proposals]
    assert [memory.text for memory in waiting] == ["I bake in a wood oven.", "Avoids sesame."]
    assert [(source.thread, source.id) for source in waiting[1].sources] == [("chatgpt:c1", "u2")]
    assert report.proposed == 2
    assert (await owner.list_memories()).total == 0


async def test_a_newer_export_adds_only_what_is_new(owner, tmp_path):
    await import_path(owner, SAMPLES / "claude.json")
    newer = json.loads((SAMPLES / "claude.json").read_bytes())
    newer[0]["chat_messages"][-1]["text"] = "Even in winter?"
    (tmp_path / "newer.json").write_text(json.dumps({"conversations": newer}))

    report = await import_path(owner, tmp_path / "newer.json")

    assert (report.turns.imported, report.turns.known) == (1, 2)
    assert await said(owner) == [*CONVERSATIONS["claude.json"], ("user", "Even in winter?")]


@pytest.mark.parametrize(("agent_name", "session"), [("claude-code", "s1"), ("codex", "x1")])
async def test_turns_that_the_hook_captured_are_not_doubled(owner, agent_name, session):
    whole, seen = CONVERSATIONS[f"{agent_name}.jsonl"], Counter()
    captured = [
        {"id": identity.turn_id(role, text, seen), "role": role, "text": text}
        for role, text in whole[:-1]
    ]
    await owner.record(identity.thread_of(agent_name, session), captured)

    report = await import_path(owner, SAMPLES / f"{agent_name}.jsonl")

    assert report.turns.imported == 1
    assert await said(owner) == whole


def _claude_code_fork(lines):
    own = {"type": "user", "uuid": "f1", "message": {"role": "user", "content": "Another way?"}}
    return [line | {"sessionId": "s2"} for line in [*lines, own]]


def _codex_fork(lines):
    about = {"type": "session_meta", "payload": {"id": "x2", "forked_from_id": "x1"}}
    own = {"type": "event_msg", "payload": {"type": "user_message", "message": "Another way?"}}
    return [line | {"timestamp": "2026-06-01T09:00:00Z"} for line in [about, *lines, own]]


def _sillytavern_branch(lines):
    header = lines[0] | {"chat_metadata": {"integrity": "i2", "main_chat": "a"}}
    own = {"name": "Ada", "is_user": True, "send_date": 1720799000000, "mes": "Another way?"}
    return [header, *lines[1:], own]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("sample", "fork"),
    [
        ("claude-code.jsonl", _claude_code_fork),
        ("codex.jsonl", _codex_fork),
        ("sillytavern.jsonl", _sillytavern_branch),
    ],
)
async def test_a_fork_adds_only_its_own_turns(owner, tmp_path, sample, fork, together):
    original = write_lines(tmp_path / "a.jsonl", read_lines(SAMPLES / sample))
    forked = write_lines(tmp_path / "b.jsonl", fork(read_lines(original)))

    for path in [tmp_path] if together else [original, forked]:
        await import_path(owner, path)

    assert await said(owner) == [*CONVERSATIONS[sample], ("user", "Another way?")]


async def test_role_play_is_scoped_to_its_character_and_read_in_the_given_zone(owner):
    await import_path(
        owner, SAMPLES / "sillytavern.jsonl", ImportOptions(zone=ZoneInfo("Europe/Oslo"))
    )
    again = await import_path(owner, SAMPLES / "sillytavern.jsonl", ImportOptions(zone=UTC))

    (data, first), (_, second), _ = await published(owner)
    assert (data.project, first.speaker, second.speaker) == ("Mirel", "Ada", "Mirel")
    assert first.at == datetime(2024, 7, 12, 11, 31, tzinfo=UTC)
    assert again.turns.imported == 0


async def test_several_users_are_not_mixed_unless_that_is_asked_for(owner, tmp_path):
    [chat] = json.loads((SAMPLES / "open-webui.json").read_bytes())
    path = write_lines(tmp_path / "all.json", [chat, chat | {"id": "w2", "user_id": "bo"}])

    with pytest.raises(InvalidRequest, match=r"2 users' data \(ada, bo\).*--user"):
        await import_path(owner, path)
    assert await records(owner) == []

    await import_path(owner, path, ImportOptions(user="bo"))
    assert {data.thread for data, _ in await published(owner)} == {"open-webui:w2"}


@pytest.mark.parametrize("wrap", [lambda messages: messages, lambda m: {"messages": m}])
async def test_message_lists_that_open_alike_stay_apart(owner, tmp_path, wrap):
    opening = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    lists = [wrap([*opening, {"role": "USER", "content": text}]) for text in ("One", "Two")]

    await import_path(owner, write_lines(tmp_path / "lists.jsonl", lists))

    assert list(Counter(data.thread for data, _ in await published(owner)).values()) == [3, 3]


def _in_open_webui(messages, shown):
    nodes = {
        key: {"parentId": parent, "role": role, "content": text, "timestamp": 1.7e9 + number}
        for number, (key, parent, role, text) in enumerate(messages)
    }
    return [{"id": "c", "chat": {"history": {"currentId": shown, "messages": nodes}}}]


def _in_chatgpt(messages, shown):
    nodes = {
        key: {"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [text]}}}
        for key, parent, role, text in messages
    }
    return [{"id": "c", "create_time": 1.7e9, "current_node": shown, "mapping": nodes}]


def _in_claude(messages, _):
    listed = [
        {"uuid": key, "parent_message_uuid": parent or "root", "sender": role, "text": text}
        for key, parent, role, text in messages
    ]
    return [{"uuid": "c", "chat_messages": listed}]


BRANCHING = [
    ("u1", None, "user", "Where to?"),
    ("a1", "u1", "assistant", "Rome."),
    ("a2", "u1", "assistant", "Oslo."),
    ("a3", "u1", "assistant", "Lima."),
    ("u2", None, "user", "Where to in June?"),
    ("a4", "u2", "assistant", "Kyiv."),
]


@pytest.mark.parametrize("written", [_in_open_webui, _in_chatgpt, _in_claude])
async def test_what_was_regenerated_or_edited_between_exports_is_superseded(
    owner, tmp_path, written
):
    def export(count):
        records = written(BRANCHING[:count], BRANCHING[count - 1][0])
        return write_lines(tmp_path / f"{count}.json", records)

    for count, shown in (
        (2, ["Where to?", "Rome."]),
        (4, ["Where to?", "Lima."]),
        (6, ["Where to in June?", "Kyiv."]),
    ):
        await import_path(owner, export(count))
        assert await threads(owner) == [shown]

    for count in (2, 4, 6):
        again = await import_path(owner, export(count))
        assert (again.turns.imported, again.turns.known) == (0, 2)

    await import_path(at_once := owner.using(f"{owner.space}-b"), tmp_path)
    assert await threads(at_once) == [shown]


async def test_an_erased_replacement_does_not_come_back_under_its_own_id(owner, tmp_path):
    for count, shown in ((2, "a1"), (3, "a2")):
        path = write_lines(tmp_path / "export.json", _in_chatgpt(BRANCHING[:count], shown))
        await import_path(owner, path)
    await owner.erase(thread="chatgpt:c", turn="a1")

    await import_path(owner, path)

    assert await threads(owner) == [["Where to?"]]


async def test_a_swipe_supersedes_the_answer_that_was_imported(owner, tmp_path):
    header, asked = read_lines(SAMPLES / "sillytavern.jsonl")[:2]
    texts, times = ["It creaks.", "It sings."], [{"send_date": 1.8e12 + n * 1e4} for n in (0, 1)]
    for count in (1, 2):
        answer = {"name": "Mirel", "is_user": False, "mes": texts[count - 1]} | times[count - 1]
        swipes = {"swipes": texts[:count], "swipe_info": times[:count]}
        await import_path(
            owner, write_lines(tmp_path / "chat.jsonl", [header, asked, answer | swipes])
        )

    assert await threads(owner) == [["I open the gate.", "It sings."]]


async def test_swiping_a_repeated_answer_away_leaves_the_first(owner, tmp_path):
    header, asked = read_lines(SAMPLES / "sillytavern.jsonl")[:2]
    minute = {"send_date": "June 5, 2024 3:04pm"}
    first = {"name": "Mirel", "is_user": False, "mes": "It creaks."} | minute
    swipes = {"mes": "It sings.", "swipes": ["It creaks.", "It sings."], "swipe_info": [minute] * 2}
    lines = [header, asked | minute, first, asked | minute | {"mes": "And?"}, first | swipes]

    await import_path(owner, write_lines(tmp_path / "chat.jsonl", lines))

    assert await threads(owner) == [["I open the gate.", "It creaks.", "And?", "It sings."]]
