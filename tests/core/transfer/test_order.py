"""A thread ends up as its newest export has it, in whatever order the exports come."""

import os
import shutil
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from memlane_core.transfer.importing import sifting
from memlane_core.transfer.importing.run import ImportOptions, import_path
from memlane_core.transfer.questions import NeedsAnswer
from tests.support.transfer import line, memories, shown, write_lines

START = datetime(2026, 4, 14, 9, tzinfo=UTC)
MESSAGES = [
    ("u1", None, "user", "Where to?"),
    ("a1", "u1", "assistant", "Rome."),
    ("u2", "a1", "user", "By train?"),
    ("a2", "u2", "assistant", "Yes."),
    ("a3", "u1", "assistant", "Oslo."),
    ("u3", None, "user", "Where to in June?"),
    ("a4", "u3", "assistant", "Kyiv."),
]


def timed(messages):
    return [(*message, START + timedelta(minutes=n)) for n, message in enumerate(messages)]


def open_webui(messages, leaf=None, updated=None):
    nodes = {
        key: {"parentId": parent, "role": role, "content": text, "timestamp": at.timestamp()}
        for key, parent, role, text, at in timed(messages)
    }
    history = {"currentId": leaf or messages[-1][0], "messages": nodes}
    return [{"id": "c", "updated_at": updated, "chat": {"history": history}}]


def chatgpt(messages):
    nodes = {
        key: {"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [text]}}}
        for key, parent, role, text in messages
    }
    return [{"id": "c", "create_time": 1.7e9, "current_node": messages[-1][0], "mapping": nodes}]


def claude(messages):
    listed = [
        {"uuid": key, "parent_message_uuid": parent or "root", "sender": role, "text": text}
        | {"created_at": at.isoformat()}
        for key, parent, role, text, at in timed(messages)
    ]
    return [{"uuid": "c", "chat_messages": listed}]


def librechat(messages):
    listed = [
        {"messageId": key, "parentMessageId": parent, "isCreatedByUser": role == "user"}
        | {"text": text, "createdAt": at.isoformat()}
        for key, parent, role, text, at in timed(messages)
    ]
    return [{"conversationId": "c", "messages": listed}]


def sillytavern(messages):
    return [
        {"name": role, "is_user": role == "user", "mes": text, "send_date": at.isoformat()}
        for _, _, role, text, at in timed(messages)
    ]


@pytest.mark.parametrize("written", [open_webui, chatgpt, claude, librechat])
async def test_the_order_of_exports_does_not_matter(owner, tmp_path, written):
    for number, order in enumerate(permutations((4, 5, 7))):
        space = owner.using(f"{owner.space}-{number}")
        for count in order:
            await import_path(space, write_lines(tmp_path / "a.json", written(MESSAGES[:count])))

        assert await shown(space) == ["Where to in June?", "Kyiv."], order


async def test_going_back_to_an_earlier_branch_brings_it_back(owner, tmp_path):
    long, short = ["Where to?", "Rome.", "By train?", "Yes."], ["Where to?", "Oslo."]

    for day, (leaf, texts) in enumerate([("a2", long), ("a3", short)] * 3):
        export = open_webui(MESSAGES[:5], leaf, 1.8e9 + day)
        await import_path(owner, write_lines(tmp_path / "a.json", export))

        assert await shown(owner) == texts


async def test_an_older_export_does_not_undo_an_edit_in_place(owner, tmp_path):
    for text, updated in (("Rome, in May.", 1.81e9), ("Rome.", 1.8e9)):
        export = open_webui([MESSAGES[0], (*MESSAGES[1][:3], text)], updated=updated)
        report = await import_path(owner, write_lines(tmp_path / "a.json", export))

    assert await shown(owner) == ["Where to?", "Rome, in May."]
    assert "an older version" in report.describe()


async def test_a_newer_export_does_not_undo_the_owners_correction(owner, tmp_path):
    await import_path(owner, write_lines(tmp_path / "a.json", open_webui(MESSAGES[:2])))
    await owner.record("open-webui:c", [{"id": "a1", "role": "assistant", "text": "Milan."}])

    await import_path(owner, write_lines(tmp_path / "a.json", open_webui(MESSAGES[:3])))

    assert await shown(owner) == ["Where to?", "Milan.", "By train?"]


@pytest.mark.parametrize("step", [1, -1])
async def test_a_message_without_an_id_can_be_edited(owner, tmp_path, step):
    edited = [MESSAGES[0], (*MESSAGES[1][:3], "Milan."), MESSAGES[2]]

    for messages in [MESSAGES[:2], edited][::step] * 2:
        await import_path(owner, write_lines(tmp_path / "a.jsonl", sillytavern(messages)))

    assert await shown(owner) == ["Where to?", "Milan.", "By train?"]


@pytest.mark.parametrize("step", [1, -1])
async def test_an_edit_with_a_time_of_its_own_wins(owner, tmp_path, step):
    first = line("At six.", id="1", at="2026-04-14T09:00:00Z")
    edit = first | {"text": "At seven.", "edited_at": "2026-04-14T09:05:00Z"}

    for version in [first, edit][::step]:
        await import_path(owner, write_lines(tmp_path / "a.jsonl", [version]))

    assert await shown(owner) == ["At seven."]


async def proxied(owner, messages, late):
    turns = [
        {"id": f"p{key}", "role": role, "text": text, "at": at + late}
        for key, _, role, text, at in timed(messages)
    ]
    await owner.record("chat:1f", turns, source="memlane-proxy")


@pytest.mark.parametrize("written", [open_webui, librechat, sillytavern])
@pytest.mark.parametrize(("count", "late"), [(2, timedelta(seconds=9)), (4, timedelta(hours=7))])
async def test_what_the_proxy_recorded_is_not_doubled(owner, tmp_path, written, count, late):
    await proxied(owner, MESSAGES[:count], late)

    report = await import_path(owner, write_lines(tmp_path / "a.json", written(MESSAGES[:4])))

    assert (report.turns.known, report.turns.imported) == (count, 4 - count)


def message_list(messages):
    return [{"role": role, "content": text} for _, _, role, text in messages]


def plain(messages):
    return [line(text, role=role, at=at.isoformat()) for _, _, role, text, at in timed(messages)]


@pytest.mark.parametrize("written", [chatgpt, claude, message_list, plain, sillytavern])
async def test_a_prompt_that_the_front_end_added_to_is_not_doubled(owner, tmp_path, written):
    answer = (
        *MESSAGES[1][:3],
        "Rome, since it is warm in April and the night train goes there. " * 2,
    )
    sent = (*MESSAGES[0][:3], f"Ada: {MESSAGES[0][3]}")
    exported = [MESSAGES[0], (*answer[:3], answer[3].strip()), *MESSAGES[2:4]]
    await proxied(owner, [sent, *exported[1:3]], timedelta(seconds=9))

    report = await import_path(owner, write_lines(tmp_path / "a.json", written(exported)))

    assert (report.turns.known, report.turns.imported) == (3, 1)


@pytest.mark.parametrize("written", [open_webui, librechat, plain])
async def test_an_answer_that_the_front_end_rewrote_is_not_doubled(owner, tmp_path, written):
    sent = [MESSAGES[0], (*MESSAGES[1][:3], "Guide: *Rome*."), *MESSAGES[2:4]]
    await proxied(owner, sent, timedelta(seconds=9))

    report = await import_path(owner, write_lines(tmp_path / "a.json", written(MESSAGES[:4])))

    assert (report.turns.known, report.turns.imported) == (4, 0)


async def test_another_assistants_answer_to_the_same_prompt_is_imported(owner, tmp_path):
    await proxied(owner, [MESSAGES[0], MESSAGES[4]], timedelta(seconds=9))

    report = await import_path(owner, write_lines(tmp_path / "a.json", claude(MESSAGES[:2])))

    assert (report.turns.known, report.turns.imported) == (1, 1)


async def test_a_repeated_prompt_keeps_the_answer_that_the_proxy_missed(owner, tmp_path):
    again = [("u2", "a1", "user", MESSAGES[0][3]), ("a2", "u2", "assistant", "Oslo.")]
    await proxied(owner, again, timedelta(minutes=2))

    await import_path(owner, write_lines(tmp_path / "a.json", open_webui([*MESSAGES[:2], *again])))

    assert "Rome." in [turn.text for turn in (await owner.read_thread("open-webui:c")).turns]


async def test_an_answer_that_was_given_again_later_is_imported(owner, tmp_path):
    await proxied(owner, MESSAGES[:2], timedelta(seconds=9))
    later = line("Oslo.", role="assistant", at=(START + timedelta(hours=1)).isoformat())

    report = await import_path(
        owner, write_lines(tmp_path / "a.json", [*plain(MESSAGES[:1]), later])
    )

    assert (report.turns.known, report.turns.imported) == (1, 1)


async def test_a_common_phrase_of_another_day_is_not_taken_for_a_copy(owner, tmp_path):
    await proxied(owner, MESSAGES[2:4], timedelta(days=30))

    report = await import_path(owner, write_lines(tmp_path / "a.json", librechat(MESSAGES[:4])))

    assert report.turns.imported == 4


@pytest.mark.parametrize("order", [(2, 4, 2), (4, 2)])
async def test_claudes_memory_is_as_new_as_its_export(owner, tmp_path, order):
    for count in order:
        write_lines(tmp_path / "conversations.json", claude(MESSAGES[:count]))
        write_lines(tmp_path / "memories.json", [{"conversations_memory": f"Has {count} cats."}])
        await import_path(owner, tmp_path)

    assert list(await memories(owner)) == ["Has 4 cats."]


@pytest.mark.parametrize("step", [1, -1])
async def test_a_whatsapp_message_that_was_edited_is_stored_once(owner, tmp_path, step):
    old = ["Ada: Earlier", "Bo: When?", "Ada: Dinner", "Ada: At six"]
    new = [*old[1:3], "Ada: At seven <This message was edited>", "Ada: Bring bread"]
    path = tmp_path / "WhatsApp Chat with Bo.txt"

    for lines in [old, new][::step] * 2:
        minutes = (10 if "Earlier" in each else 11 for each in lines)
        path.write_text("".join(map("14/04/2026, 09:{} - {}\n".format, minutes, lines)))
        report = await import_path(owner, path, ImportOptions(zone=UTC))

    assert await shown(owner) == ["Earlier", "When?", "Dinner", "At seven", "Bring bread"]
    assert report.turns.imported == 0


async def test_a_conversation_too_large_for_one_request_is_still_judged_whole(
    owner, tmp_path, monkeypatch
):
    monkeypatch.setattr(sifting, "REQUEST_BYTES", 300)
    long, short = ["Where to?", "Rome.", "By train?", "Yes."], ["Where to?", "Oslo."]

    for day, (leaf, texts) in enumerate([("a2", long), ("a3", short), ("a2", long)]):
        export = open_webui(MESSAGES[:5], leaf, 1.8e9 + day)
        await import_path(owner, write_lines(tmp_path / "a.json", export))

        assert await shown(owner) == texts


def graph(path, modified, name, *observations):
    write_lines(path, [{"type": "entity", "name": name, "observations": observations}])
    os.utime(path, (modified, modified))
    return path


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("added", [(), ("Rows",)])
async def test_the_newest_copy_of_an_mcp_graph_wins(owner, tmp_path, step, added):
    await import_path(owner, graph(tmp_path / "other.jsonl", 1.5e9, "Bo", "Sings"))
    old = graph(tmp_path / "old.jsonl", 1.6e9, "Ada", "Knits", "Smokes")
    new = graph(tmp_path / "new.jsonl", 1.7e9, "Ada", "Knits", *added)

    for path in [old, new][::step] * 2 + [old]:
        await import_path(owner, path, ImportOptions(newer=True if path is new else None))

    expected = {"Bo", "Bo: Sings", "Ada", "Ada: Knits", *(f"Ada: {each}" for each in added)}
    assert set(await memories(owner)) == expected


@pytest.mark.parametrize("added", [(), ("Rows",)])
async def test_a_fresh_copy_of_an_old_mcp_graph_does_not_win(owner, tmp_path, added):
    live = graph(tmp_path / "memory.jsonl", 1.6e9, "Ada", "Knits", "Reads", "Smokes")
    backup = shutil.copy(live, tmp_path / "backup.jsonl")
    await import_path(owner, live)
    await import_path(owner, graph(live, 1.7e9, "Ada", "Knits", "Reads", *added))
    os.utime(backup, (4e9, 4e9))

    with pytest.raises(NeedsAnswer, match="--newer or --older"):
        await import_path(owner, backup)
    await import_path(owner, backup, ImportOptions(newer=False))

    assert set(await memories(owner)) == {"Ada", *(f"Ada: {x}" for x in ("Knits", "Reads", *added))}


async def test_a_copy_of_an_mcp_graph_that_only_adds_needs_no_answer(owner, tmp_path):
    await import_path(owner, graph(tmp_path / "may.jsonl", 1.6e9, "Ada", "Knits"))
    await import_path(owner, graph(tmp_path / "june.jsonl", 1.7e9, "Ada", "Knits", "Rows"))

    assert set(await memories(owner)) == {"Ada", "Ada: Knits", "Ada: Rows"}
