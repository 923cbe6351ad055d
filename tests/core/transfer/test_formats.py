"""What the person wrote or was shown is kept, with who said it, in each format."""

import json
from datetime import UTC, datetime

import pytest

from memlane_core.transfer.importing.run import ImportOptions, import_path
from memlane_core.transfer.questions import NeedsAnswer
from tests.support.transfer import (
    SAMPLES,
    line,
    memories,
    published,
    reasons,
    records,
    said,
    write_lines,
)

IN_UTC = ImportOptions(zone=UTC)
AS_ADA = ImportOptions(zone=UTC, owner_name="Ada")


async def turns(memlane):
    return [turn for _, turn in await published(memlane)]


def claude_chat(*messages):
    listed = [
        {"uuid": f"m{n}", "created_at": "2026-04-14T09:00:00Z"} | m for n, m in enumerate(messages)
    ]
    return [{"uuid": "c", "chat_messages": listed}]


PASTE = {
    "sender": "human",
    "text": "Shorten it.",
    "attachments": [{"extracted_content": "I am a judge."}],
}


async def test_claudes_pasted_text_and_artifacts_are_kept_and_the_rest_is_counted(owner, tmp_path):
    blocks = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "tool_use", "name": "artifacts", "input": {"title": "Bio", "content": "A judge."}},
        {"type": "tool_use", "name": "artifacts", "input": {"old_str": "A", "new_str": "Retired"}},
        {"type": "text", "text": "Done."},
    ]
    chat = claude_chat(
        PASTE | {"files": [{"file_name": "me.png"}]}, {"sender": "assistant", "content": blocks}
    )

    report = await import_path(owner, write_lines(tmp_path / "c.json", chat))

    assert [(turn.text, turn.tags) for turn in await turns(owner)] == [
        ("Shorten it.", ()),
        ("I am a judge.", ("pasted",)),
        ("Done.", ()),
        ("Bio\n\nA judge.", ()),
        ("Retired", ()),
    ]
    assert report.turns.skipped == 2


async def test_what_was_pasted_into_an_erased_message_stays_out(owner, tmp_path):
    await import_path(
        owner, write_lines(tmp_path / "a.json", claude_chat(PASTE | {"attachments": []}))
    )
    await owner.erase(thread="claude:c")

    report = await import_path(owner, write_lines(tmp_path / "b.json", claude_chat(PASTE)))

    assert (report.turns.imported, report.turns.skipped) == (0, 2)


async def test_chatgpts_canvas_is_kept(owner, tmp_path):
    calls = [
        ("create_textdoc", {"name": "Toast", "type": "document", "content": "To Bo."}),
        ("update_textdoc", {"updates": [{"pattern": ".*", "replacement": "To dear Bo."}]}),
    ]
    mapping = {
        str(n): {
            "parent": str(n - 1),
            "message": {
                "author": {"role": "assistant"},
                "recipient": f"canmore.{tool}",
                "content": {"content_type": "code", "text": json.dumps(call)},
            },
        }
        for n, (tool, call) in enumerate(calls)
    }

    await import_path(owner, write_lines(tmp_path / "c.json", [{"id": "c", "mapping": mapping}]))

    assert await said(owner) == [("assistant", "Toast\n\nTo Bo."), ("assistant", "To dear Bo.")]


async def test_librechat_gives_its_newest_branch(owner):
    report = await import_path(owner, SAMPLES / "librechat.json")

    texts = [turn.text for turn in await turns(owner)]
    assert texts == ["When do bees swarm?", "hive.txt\n\nThe hive weighs 40 kg.", "In May."]
    assert report.turns.skipped == 3


async def test_gemini_comes_in_oldest_first_and_by_chat(owner):
    await import_path(owner, SAMPLES / "gemini.json")

    assert [(data.thread, turn.text) for data, turn in await published(owner)] == [
        ("gemini:5a1f", "Peas: when?"),
        ("gemini:5a1f", "March & April."),
        ("gemini:5a1f", "And leeks?"),
        ("gemini:5a1f", "- Sow\n- Wait"),
        ("gemini:1776189600", "Sowing plan\n\nLeeks in April."),
    ]


@pytest.mark.parametrize(
    "written",
    [
        "Apr 14, 2026, 2:00:00\u202fAM PDT",
        "14 avr. 2026, 11:00:00 UTC+02:00",
        "14.04.2026, 11:00:00 MESZ",
        "2026/04/14 18:00:00 JST",
        "14 de abr. de 2026, 06:00:00 GMT-03:00",
    ],
)
async def test_geminis_page_gives_the_same_turns_as_its_json(owner, tmp_path, written):
    page = (
        '<html><body><div class="outer-cell mdl-cell"><div class="header-cell"><p>Gemini Apps<br>'
        f'</p></div><div class="content-cell">Prompted\xa0Peas: when?<br>{written}<br>'
        '<p>March &amp; April.</p></div><div class="content-cell"></div><div class="content-cell">'
        '<a href="https://gemini.google.com/app/5a1f">chat</a></div></div></body></html>'
    )
    (tmp_path / "MyActivity.html").write_text(page)
    await import_path(owner, SAMPLES / "gemini.json")

    report = await import_path(owner, tmp_path / "MyActivity.html")

    assert (report.turns.imported, report.turns.known) == (0, 2)


async def test_a_branch_with_its_chats_header_gets_a_thread_of_its_own(owner, tmp_path):
    def chat(name, about, last):
        lines = [
            {"name": "Bram", "is_user": False, "send_date": 1.8e12 + n, "mes": text}
            for n, text in enumerate(("Which way?", last))
        ]
        header = {"user_name": "unused", "character_name": "unused", "chat_metadata": about}
        write_lines(tmp_path / f"{name}.jsonl", [header, *lines])

    chat("Bram", {"integrity": "i"}, "Left.")
    chat("Bram - Branch #1", {"integrity": "i", "main_chat": "Bram"}, "Right.")
    await import_path(owner, tmp_path)

    assert [(data.title, turn.text, turn.tags) for data, turn in await published(owner)] == [
        ("Bram", "Which way?", ("fiction",)),
        ("Bram", "Left.", ("fiction",)),
        ("Bram - Branch #1", "Right.", ("fiction",)),
    ]
    assert len((await owner.list_threads()).threads) == 2


def mem0(tmp_path, **about):
    memory = {"id": "a", "memory": "I am vegetarian.", "user_id": "ada"}
    return write_lines(tmp_path / "mem0.json", [memory | about])


@pytest.mark.parametrize(
    ("about", "text"),
    [
        ({"actor_id": "Ada", "role": "user"}, "I am vegetarian."),
        ({"actor_id": "bo", "role": "user"}, "bo said: “I am vegetarian.”"),
        ({"role": "assistant"}, "The assistant said: “I am vegetarian.”"),
    ],
)
async def test_a_memory_names_its_speaker_and_replaces_one_that_did_not(
    owner, tmp_path, about, text
):
    await import_path(owner, mem0(tmp_path))

    for _ in range(2):
        await import_path(owner, mem0(tmp_path, **about))

    assert list(await memories(owner)) == [text]


async def test_a_memory_that_was_erased_does_not_return_with_its_speaker(owner, tmp_path):
    await import_path(owner, mem0(tmp_path))
    await owner.erase(memory=(await memories(owner))["I am vegetarian."].id)

    await import_path(owner, mem0(tmp_path, actor_id="bo"))

    assert await memories(owner) == {}


async def test_whatsapp_keeps_what_was_typed_and_knows_who_exported_it(owner):
    report = await import_path(owner, SAMPLES / "WhatsApp Chat with Bo.txt")

    assert [(turn.speaker, turn.text) for turn in await turns(owner)] == [
        ("Bo", "I am allergic to walnuts."),
        ("Ada", "Bring:\nbread"),
        ("Bo", "Café at six"),
    ]
    assert (report.turns.skipped, (await owner.describe()).owner_name) == (3, "Ada")


@pytest.mark.parametrize(
    "header",
    [
        "4/14/26, 3:05\u202fPM - ",
        "14/04/2026, 3:05 p.\xa0m. - ",
        "14.04.26, 15:05 - ",
        "14-04-2026 15:05 - ",
        "14/04/2026 à 15:05 - ",
        "14.4.2026 klo 15.05 - ",
        "2026-04-14, 15 h 05 - ",
        "14.04.26, 3:05 nachm. - ",
        "2026. 4. 14. 오후 3:05 - ",
        "14/4/69 15:05 - ",
        "\u200f١٤\u200f/٤\u200f/٢٠٢٦، ٣:٠٥ م - ",
        "[14/04/2026, 15:05:00] ",
        "[4/14/26, 3:05:00\u202fPM] ",
        "[2026/4/14 下午3:05:00] ",
        "14.04.26 15:05:00: ",
        "[15:05, 14/04/2026] ",
    ],
)
async def test_whatsapp_in_each_region(owner, tmp_path, header):
    (tmp_path / "_chat.txt").write_text(f"{header}Ada: Note: 3 - 4\r\n")

    await import_path(owner, tmp_path / "_chat.txt", AS_ADA)

    [turn] = await turns(owner)
    assert (turn.at, turn.text) == (datetime(2026, 4, 14, 15, 5, tzinfo=UTC), "Note: 3 - 4")


async def test_what_ios_writes_in_place_of_a_message_is_left_out(owner, tmp_path):
    at = "[14/04/2026, 15:05:00]"
    (tmp_path / "_chat.txt").write_text(
        f"{at} Garden: \u200eMessages and calls are end-to-end encrypted.\n"
        f"\u200e{at} Ada: \u200eimage omitted\n"
        f"\u200e{at} Ada: The shed \u200e<attached: 00000012-PHOTO.jpg>\n"
        f"{at} ~\u202fBo: Nice \u200e<This message was edited>\n"
    )

    await import_path(owner, tmp_path / "_chat.txt", AS_ADA)

    assert [(t.speaker, t.text) for t in await turns(owner)] == [
        ("Ada", "The shed"),
        ("Bo", "Nice"),
    ]


def chat(tmp_path, *days):
    lines = (f"{day}, 09:00 - {'Ada' if n else 'Bo'}: Hello {n}\n" for n, day in enumerate(days))
    (tmp_path / "chat.txt").write_text("".join(lines))
    return tmp_path / "chat.txt"


@pytest.mark.parametrize(
    ("days", "month"),
    [
        (["01/02/2026", "13/02/2026"], 2),
        (["01/02/2026", "01/13/2026"], 1),
        (["05/02/2026", "01/03/2026"], 2),
        (["01.02.2026", "02.02.2026"], 2),
    ],
)
async def test_the_whole_file_settles_day_and_month(owner, tmp_path, days, month):
    await import_path(owner, chat(tmp_path, *days), AS_ADA)

    assert (await turns(owner))[0].at.month == month


async def test_a_later_line_settles_the_dates_of_plain_turns(owner, tmp_path):
    lines = [line("a", at="01/02/2026 09:00"), line("b", at="13/02/2026 09:00")]

    await import_path(owner, write_lines(tmp_path / "a.jsonl", lines))

    assert [turn.at.month for turn in await turns(owner)] == [2, 2]


async def test_what_the_file_cannot_settle_is_asked_before_anything_is_written(owner, tmp_path):
    path, answers = chat(tmp_path, "01/02/2026", "02/02/2026"), {}

    for code, values in (("day_first", [True, False]), ("owner_name", ["Bo", "Ada", "none"])):
        with pytest.raises(NeedsAnswer) as asked:
            await import_path(owner, path, ImportOptions(**answers))
        question = asked.value.question
        assert (question.code, [choice.value for choice in question.choices]) == (code, values)
        answers[code] = values[0]

    assert await records(owner) == []
    assert (await import_path(owner, path, ImportOptions(**answers))).turns.imported == 2


async def test_the_owner_keeps_one_name_across_apps(owner):
    await owner.configure(owner_name="Ada Berg")

    await import_path(owner, SAMPLES / "WhatsApp Chat with Bo.txt")

    assert {turn.speaker for turn in await turns(owner)} == {"Ada Berg", "Bo"}


async def test_a_chat_under_another_file_name_is_not_doubled(owner, tmp_path):
    await import_path(owner, SAMPLES / "WhatsApp Chat with Bo.txt")
    (tmp_path / "copy.txt").write_bytes((SAMPLES / "WhatsApp Chat with Bo.txt").read_bytes())

    assert (await import_path(owner, tmp_path / "copy.txt")).turns.imported == 0


async def test_telegram_names_the_owner_and_marks_what_was_forwarded(owner):
    report = await import_path(owner, SAMPLES / "telegram.json")

    assert [(turn.speaker, turn.text, turn.tags) for turn in await turns(owner)] == [
        ("Bo", "I am allergic to walnuts.", ()),
        ("Ada", "I live in Tromsø.", ()),
        ("Ada", "I work as a dentist.", ("pasted",)),
    ]
    assert (sum(reasons(report).values()), (await owner.describe()).owner_name) == (2, "Ada")


async def test_a_telegram_export_that_was_cut_off_is_partly_imported(owner, tmp_path):
    whole = (SAMPLES / "telegram.json").read_text()
    (tmp_path / "result.json").write_text(whole[: whole.index("dentist")])

    report = await import_path(owner, tmp_path / "result.json")

    assert (report.turns.imported, report.incomplete) == (2, ["result.json"])


async def test_telegrams_page_carries_the_author_over_joined_messages(owner, tmp_path):
    date = '<div class="pull_right date details" title="02.04.2026 11:00:00 UTC+02:00">11:00</div>'
    (tmp_path / "messages.html").write_text(
        '<html><div class="page_wrap"><div class="text bold">Bo</div>'
        f'<div class="message default" id="message7"><div class="body">{date}'
        '<div class="from_name">\nAda\n</div><div class="text">One<br>two</div></div></div>'
        f'<div class="message default joined" id="message8"><div class="body">{date}'
        '<div class="forwarded body"><div class="from_name">Cy</div><div class="text">Three</div>'
        "</div></div></div></div></html>"
    )

    await import_path(owner, tmp_path / "messages.html", AS_ADA)

    at = datetime(2026, 4, 2, 9, tzinfo=UTC)
    assert [(turn.speaker, turn.text, turn.at, turn.tags) for turn in await turns(owner)] == [
        ("Ada", "One\ntwo", at, ()),
        ("Ada", "Three", at, ("pasted",)),
    ]


TABLE = (SAMPLES / "turns.csv").read_text()
SEMICOLONS = TABLE.replace(",", ";").replace("Paint;", "Paint,")
TABLES = {
    "semicolons and a hint": ("sep=;\n" + SEMICOLONS).encode(),
    "windows": TABLE.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "a title and empty rows": ("My chats,,,\n,,,\n" + TABLE + ",,,\n").encode("utf-8-sig"),
    "other headings": TABLE.replace(
        "thread,role,at,text", "Conversation,Sender,Date,Message"
    ).encode(),
    "local dates": TABLE.replace("2026-04-14", "14/04/2026")
    .replace("2026-04-15", "15/04/2026")
    .encode(),
    "serial dates": TABLE.replace("2026-04-14 09:00:00", "46126.375").encode(),
}


@pytest.mark.parametrize("saved", TABLES)
async def test_a_table_as_spreadsheets_save_it_gives_the_same_turns(owner, tmp_path, saved):
    (tmp_path / "turns.csv").write_bytes(TABLES[saved])
    await import_path(clean := owner.using(owner.space + "-clean"), SAMPLES / "turns.csv", IN_UTC)

    report = await import_path(owner, tmp_path / "turns.csv", IN_UTC)

    assert await published(owner) == await published(clean)
    assert (report.turns.imported, report.skipped) == (3, [])


async def test_only_the_owners_own_words_enter_the_profile(owner, stack, tmp_path):
    lines = ("Bo: I am allergic to walnuts.", "Ada: I live in Bergen with my two daughters.")
    (tmp_path / "chat.txt").write_text("".join(f"14/04/2026, 09:00 - {each}\n" for each in lines))
    (tmp_path / "letter.txt").write_text("I work as a dentist.")
    mem0(tmp_path, actor_id="bo")
    await import_path(owner, tmp_path, AS_ADA)
    await stack.settled(owner.space)

    text = (await owner.profile()).text

    assert [word in text for word in ("Bergen", "walnuts", "dentist", "vegetarian")] == [1, 0, 0, 0]


async def test_telegram_with_its_fields_in_another_order(owner, tmp_path):
    export = json.loads((SAMPLES / "telegram.json").read_bytes())
    export["chats"]["list"] = [dict(reversed(chat.items())) for chat in export["chats"]["list"]]

    await import_path(owner, write_lines(tmp_path / "result.json", [export]))

    assert {data.thread for data, _ in await published(owner)} == {"telegram:70"}
