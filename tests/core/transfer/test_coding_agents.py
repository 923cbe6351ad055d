import json
from pathlib import PurePosixPath

import pytest

from memlane_core.capture.checks import checks_in, most_general
from memlane_core.capture.prompts import own_words
from memlane_core.transfer.importing.formats.coding_agents import FORMATS
from memlane_core.transfer.importing.items import ImportedTurn
from memlane_core.transfer.importing.records import JsonRecord
from tests.support.transcripts import Transcript


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMLANE_HOME", str(tmp_path))
    return Transcript(tmp_path, "/gone/shop")


def read(records):
    if isinstance(records, Transcript):
        records = list(map(json.loads, records.path.read_text().splitlines()))
    form = next(form for form in FORMATS if form.recognises(records[0]))
    items = form.read((JsonRecord(each, 1) for each in records), PurePosixPath("s1.jsonl"))
    return [item for item in items if isinstance(item, ImportedTurn)]


def recallable(records):
    return [(turn.role, turn.text) for turn in read(records) if not turn.synthetic]


def prompts(records):
    return [text for role, text in recallable(records) if role == "user"]


def test_findings_and_choices_are_recallable_and_narration_is_not(log):
    log.user("Fix the queue.").says("Let me look at the worker:").calls("Read")
    log.says("Jobs run twice because the lock expires. Let me ask:")
    log.calls("AskUserQuestion", 'User has answered your questions: "Which lock?"="A lease".')
    log.says("Now let's run the tests:").calls("Bash", command="ls").says("Done.")

    assert recallable(log) == [
        ("user", "Fix the queue."),
        ("assistant", "Jobs run twice because the lock expires. Let me ask:"),
        ("assistant", "Which lock?"),
        ("user", "A lease"),
        ("assistant", "Done."),
    ]


def test_work_is_kept_redacted_and_without_output(log):
    log.user("Fix it.").edits("src/cart.py").calls("Write", file_path="/tmp/scratch.py")
    log.calls("Edit", failed=True, file_path="/gone/shop/refused.py")
    log.calls("Bash", "private output", command="cd /gone/shop && DB_PASSWORD=hunter22 pytest -q")
    log.calls("Bash", "Found 2 errors.", command="ruff check . 2>&1 | tail -3")
    todos = [{"content": "Port it", "status": "completed"}, {"content": "Document it"}]
    log.calls("TodoWrite", todos=todos)

    assert read(log)[-1].text.splitlines()[1:] == [
        "Changed: src/cart.py",
        "Test: DB_PASSWORD=[redacted] pytest -q",
        "Failing: ruff check .",
        "Open: Document it",
    ]


def test_what_was_cancelled_rewound_or_scheduled_is_not_the_users(log):
    log.user("cancelled first", promptSource="typed").user("kept", promptSource="typed")
    log.calls("CronCreate", prompt="check the deploy").says("Scheduled.")
    log.user("check the deploy").says("It is up.")
    fork = log.last
    log.user("rewound").says("Unwanted.").user("also rewound").says("Unwanted too.")
    log.user("in its place", parentUuid=fork).says("Fine.")
    log.user("cancelled").user("[Request interrupted by user]")
    log.user("interrupted later").calls("Read").user("[Request interrupted by user for tool use]")

    assert prompts(log) == ["kept", "in its place", "interrupted later"]
    assert "Unwanted" not in str(read(log))


def test_stray_links_and_parallel_terminals_lose_nothing(log):
    first = log.user("one").last
    fork = log.says("1").last
    left = log.user("left").says("2").last
    log.user("right", parentUuid=fork).says("3")
    log.user("left again", parentUuid=left).says("4")
    log.user("stray", parentUuid=first).says("5")

    assert prompts(log) == ["one", "left", "right", "left again", "stray"]


def test_a_missing_repository_is_not_named_after_a_subfolder(log, monkeypatch):
    log.user("one", cwd="/gone/shop/test").says("1").user("two").says("2")
    assert {turn.project for turn in read(log)} == {"shop"}

    monkeypatch.setenv("MEMLANE_HOOK_EXCLUDE", "/elsewhere,/gone/s*")
    assert read(log) == []


@pytest.mark.parametrize(
    ("sent", "own"),
    [
        ("<command-name>/plan</command-name>\n<command-args>go on</command-args>", "/plan go on"),
        ("<command-name>/clear</command-name>\n<command-args></command-args>", ""),
        ("/clear", ""),
        ("Side conversation boundary.\n\nEverything before it is inherited.", ""),
        ("<hook_context>&lt;memlane-context&gt;x</hook_context>\n\nHello", "Hello"),
    ],
)
def test_own_words(sent, own):
    assert own_words(sent) == own


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("uv run pytest -x && uv run mypy", ["Test: uv run pytest -x", "Type check: uv run mypy"]),
        ("cd web && pnpm run test:unit", ["Test: cd web && pnpm run test:unit"]),
        ("./gradlew build", ["Build: ./gradlew build"]),
        ("python manage.py test", ["Test: python manage.py test"]),
        ("cargo clippy --all-targets", ["Lint: cargo clippy --all-targets"]),
        ("go test ./... | tail", ["Test: go test ./..."]),
        ("git commit -m 'fix; pytest passes'", []),
        ("uv add pytest && grep -r test . && pytest --version && make deploy", []),
        ("python tests/test_x.py --help", []),
    ],
)
def test_checks_are_recognised(command, found):
    assert [f"{each.kind}: {each.command}" for each in checks_in(command, True, "ok")] == found


def test_the_whole_suite_is_preferred_to_one_file_but_not_to_a_newer_tool():
    assert most_general(["uv run pytest tests/a.py -v", "uv run pytest -q"]) == "uv run pytest -q"
    assert most_general(["npx vitest a.test.ts", "npx jest"]) == "npx vitest a.test.ts"


def test_codex_tools_choices_and_rollbacks(log):
    def item(kind="response_item", **payload):
        return {"type": kind, "payload": payload}

    def call(name, output, **given):
        yield item(type="function_call", name=name, call_id=name, arguments=json.dumps(given))
        yield item(type="function_call_output", call_id=name, output=output)

    answers = json.dumps({"answers": {"q": {"answers": ["NATS"]}}})
    records = [
        item("session_meta", id="x", cwd="/gone/a", git={"repository_url": "git@host.io:o/shop"}),
        item("event_msg", type="user_message", message="Add a queue."),
        *call("request_user_input", answers, questions=[{"id": "q", "question": "Which?"}]),
        *call("apply_patch", "Success. Updated", input="*** Add File: queue.py\n+x"),
        *call("shell", "Exit code: 0", command=["bash", "-lc", "make test"]),
        item("event_msg", type="user_message", message="Undone."),
        item("event_msg", type="thread_rolled_back", num_turns=1),
    ]

    *_, work = read(records)
    assert prompts(records) == ["Add a queue.", "NATS"]
    assert work.project == "shop@host.io/o"
    assert work.text.splitlines()[1:] == ["Changed: queue.py", "Test: make test"]


def test_gemini_keeps_a_messages_last_version_and_drops_what_was_rewound(log):
    folder = "<session_context>\n- **Workspace Directories:**\n  - /gone/shop\n</session_context>"
    call = {"name": "replace", "args": {"file_path": "a.py"}, "status": "success"}
    records = [
        {"sessionId": "g", "projectHash": "0"},
        {"id": "0", "type": "user", "content": [{"text": folder}]},
        {"id": "1", "type": "user", "content": "Fix it."},
        {"id": "2", "type": "gemini", "content": "Let me look."},
        {"id": "2", "type": "gemini", "content": "Let me look.", "toolCalls": [call]},
        {"id": "3", "type": "user", "content": "Rewound."},
        {"$rewindTo": "3"},
    ]

    assert recallable(records) == [("user", "Fix it.")]
    assert (read(records)[-1].project, read(records)[-1].text[-13:]) == ("shop", "Changed: a.py")


def test_an_opencode_export_leaves_out_added_and_undone_text(log):
    def message(key, role, *parts):
        return {"info": {"id": key, "role": role}, "parts": [{"type": "text"} | p for p in parts]}

    session = {
        "info": {"id": "o", "directory": "/gone/shop", "revert": {"messageID": "3"}},
        "messages": [
            message("1", "user", {"text": "Fix it."}, {"text": "A file.", "synthetic": True}),
            message("2", "assistant", {"text": "Fixed."}),
            message("3", "user", {"text": "Undone."}),
        ],
    }

    assert recallable([session]) == [("user", "Fix it."), ("assistant", "Fixed.")]
