"""Users, chat messages, and the client in programs without an event loop or with several."""

import asyncio
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from openai.types.chat import ChatCompletionMessage

from memlane import Forbidden, InvalidRequest, SyncMemlane, Unavailable
from memlane.home import Home
from memlane.testing import temporary
from memlane_cli.stack import process_list
from tests.support.gateway import http, new_key
from tests.support.remains import holding
from tests.support.stack import eventually, has_ended


@pytest.fixture
def client(stack):
    with SyncMemlane.connect(stack.url) as connected:
        yield connected


@pytest.fixture
def ada(client, space):
    return client.for_user(f"Ada.{space}@example.com")


def chat(*texts):
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]


def said(user, thread="messages"):
    return [turn.text for turn in user.read_thread(thread).turns]


def test_users_are_kept_apart_listed_by_their_ids_and_erased():
    ids = [
        "a.b@x.org",
        "A.b@x.org",
        "a_b@x.org",
        "default",
        "ALL",
        "../*.>",
        "山田 太郎",
        "",
        "x" * 999,
    ]
    with temporary(shards=2) as memlane:
        for number, id in enumerate(ids[1:], 1):
            memlane.for_user(id).add(f"My locker is number {number}.")
        first = memlane.for_user(ids[0])
        first.remember("My locker is number 0.")
        first.configure(timezone="Europe/Oslo")
        memlane.add("This space is no user's.")

        for number, id in enumerate(ids):
            found = memlane.for_user(id).recall("locker").hits
            assert [hit.text for hit in found] == [f"My locker is number {number}."]
        pages = [memlane.list_users(limit=4)]
        while pages[-1].next:
            pages.append(memlane.list_users(limit=4, cursor=pages[-1].next))
        assert [(len(page.spaces), page.total) for page in pages] == [(4, 9), (4, 9), (1, 9)]
        assert sorted(each.user for page in pages for each in page.spaces) == sorted(ids)

        assert memlane.erase_user(ids[0]).memories == 1
        assert memlane.erase_user("nobody").messages == 0
        assert sorted(each.user for each in memlane.list_users().spaces) == sorted(ids[1:])
        assert not holding(memlane.home, ids[0])
        running = [each.process() for each in process_list.read(Home(memlane.home))]

    assert running and asyncio.run(eventually(lambda: all(map(has_ended, running))))
    assert not memlane.home.exists()


def test_the_command_line_lists_a_user(stack, ada):
    ada.add("Hello.")

    [row] = [row for row in stack.json("spaces") if row["user"] == ada.user]

    assert (row["space"], row["turns"]) == (ada.space, 1)


def test_a_history_that_is_sent_again_doubles_nothing(ada):
    texts = ["Hi.", "Hello.", "yes", "Done.", "Book a table.", "For two?", "yes", "Done."]
    for end in range(1, len(texts) + 1):
        ada.add(chat(*texts[:end]))
    ada.add(chat(*texts))
    ada.add(chat(*texts)[4:])
    ada.add(chat(*texts)[-2:])

    assert said(ada) == texts


def test_exchanges_sent_one_at_a_time_keep_words_that_are_said_again(ada):
    texts = [
        "yes",
        "Booked.",
        "Cancel it.",
        "Sure?",
        "yes",
        "Cancelled.",
        "And mine?",
        "Cancelled.",
    ]
    for start in range(0, len(texts), 2):
        for _ in range(2):
            ada.add(chat(*texts[start : start + 2]), "t")
    ada.add(chat(*texts), "t")

    assert said(ada, "t") == texts


def test_messages_are_taken_as_the_openai_library_has_them(ada):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    parts = [{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {}}]
    ada.add(
        [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": parts, "name": "Ada", "metadata": {"a": 1}},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": "a fern"},
            ChatCompletionMessage(role="assistant", content="A fern.", annotations=[]),
            {"type": "message", "status": "completed", "role": "assistant", "content": []},
        ],
        metadata={"b": True},
    )

    turns = ada.read_thread("messages").turns

    assert [turn.role for turn in turns] == ["system", "user", "tool", "assistant"]
    assert (turns[1].speaker, turns[1].metadata) == ("Ada", {"a": 1, "b": True})


@pytest.mark.parametrize(
    ("message", "named"),
    [({"role": "user", "text": "x"}, "text"), ({"role": "bot", "content": "x"}, "role")],
)
def test_a_message_with_an_unknown_field_or_role_is_refused(ada, message, named):
    with pytest.raises(InvalidRequest, match=f"messages.0.{named}"):
        ada.add([message])


def test_a_missing_id_or_a_user_field_never_lands_in_a_common_space(client):
    with pytest.raises(InvalidRequest, match="must be a string"):
        client.for_user(None)
    with pytest.raises(InvalidRequest, match="for_user"):
        client.remember("Likes tea.", user="ada")


def test_an_agent_is_told_at_once_that_users_are_out_of_its_reach(stack, space):
    url = stack.run("url", "--role", "agent", "--space", space).stdout.strip()
    with SyncMemlane.connect(url) as agent, pytest.raises(Forbidden, match=space):
        agent.for_user("ada").add("Hello.")


async def test_a_header_names_the_user_over_http(stack, owner, space):
    user = f"zoë/{space}"
    body = {"messages": chat("I keep bees.")}
    header = {"X-Memlane-User": quote(user)}
    async with http(stack, await new_key(owner, "agent", None)) as every:
        assert (await every.post("/v1/user/messages", json=body, headers=header)).is_success
        assert (await every.post("/v1/user/messages", json=body)).status_code == 400
        both = await every.post(f"/v1/spaces/{space}/messages", json=body, headers=header)
        assert both.status_code == 400
    async with http(stack, await new_key(owner, "owner", space)) as one:
        refused = await one.post("/v1/user/recall", json={"query": "bees"}, headers=header)
        assert refused.status_code == 403

    [listed] = (await owner.for_user(user).list_spaces()).spaces
    assert (listed.user, listed.turns) == (user, 1)


def test_an_async_client_works_in_one_event_loop_after_another(stack, space):
    memlane = asyncio.run(stack.connect(space))
    asyncio.run(memlane.add("I keep bees."))

    assert asyncio.run(memlane.recall("bees")).hits
    assert memlane.connection.is_closed  # No socket outlives its loop.
    asyncio.run(memlane.close())
    with pytest.raises(Unavailable, match="closed"):
        asyncio.run(memlane.recall("bees"))


@pytest.mark.filterwarnings("ignore:.*fork")
async def test_a_sync_client_works_in_threads_a_fork_and_a_running_loop(ada):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(ada.add, "abcd"))
    child = multiprocessing.get_context("fork").Process(target=ada.add, args=["e"])
    child.start()
    child.join(60)

    assert sorted(said(ada)) == [*"abcde"]


@pytest.mark.parametrize(("size", "step"), [(1, 1), (2, 2), (4, 2), (4, 4), (99, 1)])
def test_true_repeats_are_kept_however_the_history_is_sent(ada, size, step):
    texts = ["Hi.", "Tea?", "yes", "Done.", "And milk.", "Sure?", "yes", "Done."]
    texts += ["yes", "What?", "Bye.", "Done."]
    for end in range(step, len(texts) + 1, step):
        for _ in range(2):
            ada.add(chat(*texts)[max(end - size, 0) : end])
    ada.add(chat(*texts))
    ada.add(chat(*texts[:4]))

    assert said(ada) == texts


def test_words_from_long_ago_or_with_other_metadata_are_a_new_message(ada):
    ada.add(chat("I live in Oslo.", *map(str, range(150))))
    ada.add("I live in Oslo.")
    for order in (1, 2, 2):
        ada.add("Where is it?", metadata={"order": order})

    latest = ada.read_thread("messages", latest=True, limit=4).turns
    assert [turn.text for turn in latest] == ["149", "I live in Oslo.", *["Where is it?"] * 2]


def test_a_history_with_an_erased_or_a_regenerated_message_doubles_nothing(ada):
    texts = ["Hi.", "Hello.", "My secret.", "Noted.", "Thanks.", "Welcome."]
    ada.add(chat(*texts))
    ada.erase(thread="messages", turn=ada.read_thread("messages").turns[2].id)
    ada.add(chat(*texts[:-1], "Any time."))

    assert said(ada) == ["Hi.", "Hello.", "Noted.", "Thanks.", "Welcome.", "Any time."]


def test_an_erased_user_who_returns_can_say_the_same_words(client, ada):
    ada.add(chat("Hi.", "Hello."))
    client.erase_user(ada.user)

    ada.add(chat("Hi.", "Hello."))
    for _ in range(2):
        ada.add(chat("Hi.", "Welcome."))
    ada.add("Hi.")

    assert said(ada) == ["Hi.", "Welcome.", "Hi."]
