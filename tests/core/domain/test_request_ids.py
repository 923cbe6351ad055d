from datetime import timedelta

from memlane_schemas.base import GENERATED_ID
from tests.support.story import Story


def test_ids_made_up_for_retries_are_forgotten_and_chosen_ones_are_kept():
    story = Story()
    story.owner("edit_block", name="state", text="Once.", request_id="chosen")
    for number in range(300):
        story.owner("remember", text=f"Fact {number}", request_id=f"{GENERATED_ID}{number}")
    story.now += timedelta(days=400)

    story.owner("edit_block", name="state", text="Once.", request_id="chosen")

    assert len(story.state.answered) == len(story.replayed().answered) == 62
    assert story.state.blocks.current("state").text == "Once."
