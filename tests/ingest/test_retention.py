"""Erasing turns by their age."""

from datetime import UTC, datetime, timedelta

from tests.support.gateway import said
from tests.support.remains import holding
from tests.support.stack import eventually


def turn(id, text, days_ago):
    return {"id": id, "role": "user", "text": text, "at": datetime.now(UTC) - timedelta(days_ago)}


async def test_old_turns_go_with_what_was_drawn_from_them_and_the_rest_stays(owner):
    long = [turn("1", "I keep axolotls.", 90), turn("2", "I keep bees.", 5)]
    await owner.record("long", long)
    await owner.record("old", [turn("1", "I play the oboe.", 60)])
    await owner.remember("Keeps axolotls.", sources=[{"thread": "long", "id": "1"}])
    await owner.remember("Keeps bees.", sources=[{"thread": "long", "id": "2"}])
    await owner.summarise_thread("long", through="2", text="Axolotls and bees.")
    await owner.add_job(text="Feed them.", every=86_400, thread="long")
    before = datetime.now(UTC) - timedelta(30)

    preview = await owner.preview_erasure(before=before)
    done = await owner.erase(before=before)
    await owner.record("long", long)

    assert (preview.turns, done.turns, done.memories, done.summaries, done.jobs) == (2, 2, 1, 1, 0)
    assert await said(owner) == [["I keep bees."]]
    assert [each.text for each in (await owner.list_memories()).memories] == ["Keeps bees."]
    assert (await owner.erase(before=before)).messages == 0


async def test_spaces_follow_their_own_retention_or_else_the_default(own_stack):
    stack = own_stack().up()
    async with await stack.connect() as owner:
        plain, kept, short = map(owner.using, ("plain", "kept", "short"))
        for each in (plain, kept, short):
            await each.record("t", [turn("1", f"Old {each.space}.", 90), turn("2", "Recent.", 10)])
        await kept.configure(retention_days=0)
        await short.configure(retention_days=3)

        async def is_left(memlane, texts):
            return await said(memlane) == texts

        await eventually(lambda: is_left(short, []))
        assert await is_left(plain, [["Old plain.", "Recent."]])
        stack.down()
        stack.set(retention_days=30)
        stack.up()

        await eventually(lambda: is_left(plain, [["Recent."]]))
        await stack.settled()
        assert await is_left(kept, [["Old kept.", "Recent."]])
    assert holding(stack.home.path, "Old kept.") and not holding(stack.home.path, "Old plain.")
