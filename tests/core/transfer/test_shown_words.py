"""The ways in which apps write what they showed. These tests read files without a server."""

import json

import pytest

from memlane_core.transfer.importing import documents, reading
from memlane_core.transfer.importing.files import files_in
from memlane_core.transfer.importing.items import ImportedMemory, ImportedTurn
from memlane_core.transfer.importing.report import ImportReport


@pytest.fixture
def read(tmp_path):
    def items(content, name="export.json"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        with files_in(tmp_path / name) as [file]:
            found = reading.SourceFile(file, ImportReport()).items(reading.recognise(file), None)
            return [item for item in found if isinstance(item, ImportedTurn | ImportedMemory)]

    return items


def chatgpt(text, role="assistant", **metadata):
    message = {"author": {"role": role}, "content": {"parts": [text]}, "metadata": metadata}
    return [{"id": "c", "current_node": "m", "mapping": {"m": {"message": message}}}]


def marker(*fields):
    return "\ue200" + "\ue202".join(fields) + "\ue201"


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("See " + marker("url", "the map", "https://a.example"), "See the map (https://a.example)"),
        ("See " + marker("url", "the map", "turn0search1"), "See the map"),
        (marker("entity", json.dumps(["book", 'The "Hut"', "a novel"])), 'The "Hut"'),
        (marker("product_entity", '["turn0product1", "Kettle"]'), "Kettle"),
        (marker("genui", '{"math_block_widget_v2": {"content": "a^2"}}'), "a^2"),
        ("Yes." + marker("cite", "turn0search1") + marker("image_group", "{}"), "Yes."),
        (':::writing{variant="email" subject="Rent"}\nDear Bo\n:::\nOK?', "Rent\n\nDear Bo\nOK?"),
    ],
)
def test_chatgpts_markup_gives_the_words_that_it_shows(read, written, shown):
    assert [turn.text for turn in read(chatgpt(written))] == [shown]


def test_a_deep_research_report_is_kept(read):
    state = json.dumps({"report_message": {"content": {"parts": ["Heat pumps pay off."]}}})

    [turn] = read(chatgpt("", "tool", chatgpt_sdk={"widget_state": state}))

    assert (turn.role, turn.text) == ("assistant", "Heat pumps pay off.")


def tool(name, **given):
    return {"type": "tool_use", "name": name, "input": given}


@pytest.mark.parametrize(
    ("block", "shown"),
    [
        (
            tool("recipe_display_v0", title="Dal", parts=[{"id": "1", "name": "lentils", "g": 90}]),
            "Dal\n\n- lentils 90",
        ),
        (tool("visualize:show_widget", widget_code="<style>p{}</style><p>Rent: 900"), "Rent: 900"),
        (
            {"type": "text", "text": "<antThinking>Hm.</antThinking><antArtifact a='b'>Poem"},
            "Poem",
        ),
    ],
)
def test_claudes_cards_and_widgets_are_kept(read, block, shown):
    chat = [{"uuid": "c", "chat_messages": [{"sender": "assistant", "content": [block]}]}]

    assert [turn.text for turn in read(chat)] == [shown]


def test_claudes_memory_files_are_kept(read):
    file = {"path": "/areas/garden.md", "content": "Grows leeks.", "updated_at": "2026-04-14"}

    [memory] = read({"memory_files": [file]})

    assert (memory.text, memory.key) == ("Grows leeks.", "claude:memory/areas/garden.md")


def test_a_design_chat_is_kept_with_what_was_pasted_and_interjected(read):
    asked = {"content": "A poster.", "attachments": [{"type": "text", "content": "Fair, 3 May"}]}
    interjection = {"type": "user_interjection", "message": {"role": "user", "content": "Green!"}}
    answer = {"contentBlocks": [{"type": "text", "text": "Here."}, interjection]}
    messages = [
        {"uuid": "1", "role": "user", "content": asked},
        {"uuid": "2", "role": "assistant", "content": answer},
    ]

    assert [(t.role, t.text, t.tags) for t in read({"uuid": "c", "messages": messages})] == [
        ("user", "A poster.", ()),
        ("user", "Fair, 3 May", ("pasted",)),
        ("assistant", "Here.", ()),
        ("user", "Green!", ()),
    ]


def test_geminis_canvas_is_kept_in_any_language(read):
    activity = {"header": "Gemini-Apps", "time": "2026-04-14T09:00:00Z"}
    canvas = {
        "title": "Gemini Canvas mit dem Titel Rede erstellt",
        "subtitles": [{"name": "Hallo"}],
    }

    [turn] = read([activity | canvas])

    assert turn.role == "assistant" and turn.text.endswith("Rede erstellt\n\nHallo")


@pytest.mark.parametrize("answer", ["<p>Noon.</p>", "<br><h2>Noon.</h2>", "<br>Noon."])
def test_geminis_page_with_any_opening_of_the_answer(read, answer):
    page = (
        '<html><div class="outer-cell"><div class="header-cell">Gemini Apps</div>'
        f'<div class="content-cell">Prompted When?<br>Apr 14, 2026, 3:05:00 PM UTC{answer}</html>'
    )

    asked, answered = read(page, "MyActivity.html")

    assert (asked.text, asked.at.hour, answered.text.lstrip("# ")) == ("When?", 15, "Noon.")


def test_a_telegram_checklist_is_kept(read):
    listed = {"title": [{"type": "bold", "text": "Trip"}], "answers": [{"text": "Tent"}]}
    chat = {"type": "saved_messages", "id": 1, "messages": [{"id": 1, "todo_list": listed}]}

    assert [turn.text for turn in read(chat)] == ["Trip\n- Tent"]


def test_whatsapp_tells_nicknames_captions_and_its_assistant_from_notices(read):
    at = "[14/04/2026, 15:05:00]"
    chat = (
        f'{at} Jo "JJ" Ek: Hi\n'
        f'{at} Ada changed the subject to "Trip: May"\n'
        f"\u200e{at} Ada: The shed,\npainted \u200eimage omitted\n"
        f"{at} Meta AI: I live in a server.\n"
    )

    assert [(turn.role, turn.speaker, turn.text) for turn in read(chat, "_chat.txt")] == [
        ("user", 'Jo "JJ" Ek', "Hi"),
        ("user", "Ada", "The shed,\npainted"),
        ("assistant", "Meta AI", "I live in a server."),
    ]


@pytest.mark.parametrize(
    ("written", "day"),
    [("۱۴۰۵/۱/۲۵", "2026-04-14"), ("1403/12/30", "2025-03-20"), ("1399/10/12", "2021-01-01")],
)
def test_whatsapps_persian_dates(read, written, day):
    [turn] = read(f"{written}, 15:05 - Ada: Hi", "chat.txt")

    assert turn.at == f"{day} 15:05:00"


def test_a_programs_log_is_a_document_and_not_a_chat(tmp_path):
    (tmp_path / "run.txt").write_text("[2026-04-14 15:05:00] ERROR: the pump stopped\n")

    with files_in(tmp_path / "run.txt") as [file]:
        assert reading.recognise(file)[0] == documents.TITLES[0]
