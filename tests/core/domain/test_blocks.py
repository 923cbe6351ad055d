"""Editing blocks, with no server."""

import pytest

from memlane import Conflict, InvalidRequest, TooLarge


def test_block_edits_are_checked_before_anything_is_written(story):
    story.agent("edit_block", name="human", text="Ada likes tea. Ada runs.", limit=30)

    with pytest.raises(Conflict, match="since you read version 0"):
        story.agent("edit_block", name="human", mode="rewrite", text="x", version=0)
    with pytest.raises(InvalidRequest, match="version"):
        story.agent("edit_block", name="human", mode="rewrite", text="x")
    with pytest.raises(Conflict, match="not 2 times"):
        story.agent("edit_block", name="human", mode="replace", old="Ada", text="She")
    with pytest.raises(ValueError, match="old"):
        story.agent("edit_block", name="human", mode="replace", old="", text="She")
    with pytest.raises(TooLarge, match="limit is 30"):
        story.agent("edit_block", name="human", text="She has a cat.")
    assert len(story.log) == 1


def test_a_block_reverts_as_a_new_version(story):
    story.agent("edit_block", name="plans", text="first")
    story.agent("edit_block", name="plans", mode="replace", old="first", text="second")

    story.agent("revert_block", name="plans", to_version=1)

    assert [v.text for v in story.state.blocks.versions["plans"].values()] == [
        "first",
        "second",
        "first",
    ]


@pytest.mark.parametrize("name", ["", "a b", "a\n", "x" * 65])
def test_a_block_s_name_is_a_word_of_up_to_64_characters(story, name):
    story.agent("edit_block", name="\u00e9" * 64, text="x")
    with pytest.raises(ValueError, match="name"):
        story.agent("edit_block", name=name, text="x")


def test_a_revert_does_not_drop_text_that_its_caller_has_not_read(story):
    for text in ("first", "second", "written meanwhile"):
        story.agent("edit_block", name="plans", text=text)

    for version in (None, 2):
        with pytest.raises(Conflict, match=r"(is at|Read) version 3"):
            story.owner("revert_block", name="plans", to_version=1, version=version)
    story.owner("revert_block", name="plans", to_version=1, version=3)

    assert story.state.blocks.current("plans").text == "first"
