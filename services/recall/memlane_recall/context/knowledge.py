"""What one request may be told of a space: its filters, and the owner's wishes, applied."""

from functools import cached_property

import numpy as np

from memlane_core.base.arrays import Mask
from memlane_core.base.hashing import turn_key
from memlane_core.statements import details
from memlane_core.statements.labels import TOPIC
from memlane_recall.context.avoided import Avoided
from memlane_recall.index.drawn import Drawn, disowned
from memlane_recall.index.filtering import filter_memories
from memlane_recall.index.keywords import rarity_in_space
from memlane_recall.index.sentences import OWN
from memlane_recall.index.space import SpaceIndex
from memlane_recall.index.statements import LIKELY
from memlane_recall.index.successors import Successors
from memlane_recall.ranking.candidates import timeline_of
from memlane_recall.ranking.query import Question, Ranked
from memlane_recall.search.outdated import outdated
from memlane_recall.search.recall import find_memories, find_memories_beside_turns
from memlane_schemas.recall import Hit

_FEW_WORDS = 4
_LOOK_BACK = 3


class Knowledge:
    def __init__(self, space: SpaceIndex, question: Question, turns: Mask) -> None:
        """`turns` are those that the request's filters let through."""
        self.space, self.question, self.turns = space, question, turns
        self.statements = statements = space.statements()
        self.memories = space.memories.matching(question.project, None, None)
        self.memories &= space.memories.holding(question.valid_at, question.known_at)
        self.memories = filter_memories(space, self.memories, question.filter)
        self.disowned = statements.derived(disowned)
        self.memories[list(self.disowned)] = False
        self.visible = statements.visible(turns, self.memories)
        self.avoided = Avoided(statements)

    @cached_property
    def own(self) -> Mask:
        """The statements and memories that are very likely the owner's."""
        statements = self.statements
        return np.where(
            statements.speaker == 0, self.visible & (statements.certainty > LIKELY), False
        )

    def matching_memories(self, most: int) -> list[Ranked]:
        """Those that only repeat turns count only if no turn may be given."""
        find = find_memories_beside_turns if self.turns.any() else find_memories
        return find(self.space, self.question, most)

    def successors(self, number: int, topic: int | None = None) -> list[int]:
        found = self.statements.derived(Successors).of(number, topic)
        return [later for later in found if self.visible[later]]

    def drawn_from(self, number: int) -> list[int]:
        """Return the rows of the memories that a model drew from a statement, and that hold."""
        statements = self.statements
        rows = statements.derived(Drawn).from_sentence(statements.sentence.item(number))
        return [row for row in rows if self.memories[row]]

    def about_passage(self, hit: Hit, passage: str) -> Hit:
        """Narrow what a turn's hit says is outdated to this passage of the turn."""
        if not hit.outdated:
            return hit
        key = turn_key(hit.thread or "", hit.id)
        lapsed, now = outdated(self.space.state.memories, key, self.question, passage)
        entries = self.space.state.memories.entries
        now = tuple(
            each
            for each in now
            if entries[each.id].order not in self.disowned and not self.avoided.is_in(each.text)
        )
        return hit.model_copy(update={"outdated": lapsed, "replaced_by": now})

    def conflicting(self, row: int) -> list[int]:
        """Return the rows of the memories that hold and are linked to this as contradicting it."""
        state = self.space.state
        own = state.memories.in_order[row].memory.id
        links = (ends for ends in state.links.around.get(own, ()) if ends.relation == "contradicts")
        others = (
            state.memories.entries.get(e.target if e.source == own else e.source) for e in links
        )
        return [
            entry.order
            for entry in others
            if entry and self.memories[entry.order] and not self.avoided.is_in(entry.memory.text)
        ]

    def _is_news(self, number: int) -> bool:
        """A change is told if it can be understood alone, or if it ends a relationship."""
        statements = self.statements
        topic = statements.details(number)[details.TOPIC_COLUMNS].argmax()
        clear = statements.leans[number] <= LIKELY or topic == TOPIC["partner.status"]
        return bool(statements.change[number] > LIKELY and clear)

    def is_avoided(self, number: int) -> bool:
        """Whether it is about something that the user has asked never to hear of."""
        statements, avoided = self.statements, self.avoided
        if not avoided.withholds or avoided.is_wish(number):
            return False
        earlier = self.antecedent(number)
        before = "" if earlier is None else statements.sentence_text(earlier)
        return avoided.is_in(f"{before} {statements.text(number)}")

    def is_withheld(self, number: int) -> bool:
        return self.is_avoided(number) and not self._is_news(number)

    def antecedent(self, number: int) -> int | None:
        """Find the sentence that tells who "he" is, or what was "signed"."""
        statements, space = self.statements, self.space
        if number >= statements.said:
            return None
        leans = bool(statements.leans[number] > LIKELY / 2)
        if not leans and len(statements.text(number).split()) > _FEW_WORDS:
            return None
        sentence, row = statements.sentence.item(number), statements.row.item(number)
        earlier = list(range(space.sentences.of_turn(row).start, sentence))
        if leans and not any(statements.verdicts[earlier, OWN] > LIKELY):
            earlier = [*self._sentences_before(row), *earlier]
        usable = [
            each
            for each in earlier[: -_LOOK_BACK - 1 : -1]
            if not statements.foreign[each]
            and each not in statements.hidden
            and not statements.documents[space.sentences.turn.values[each]]
        ]
        stated = [each for each in usable if statements.verdicts[each, OWN] > LIKELY]
        return next(iter(stated or usable[: int(leans)]), None)

    def _sentences_before(self, row: int) -> range:
        """Return the sentences of the last turn that a person took before this one."""
        timeline, _ = timeline_of(self.space, self.turns)
        place = int(timeline.place[row])
        for other in range(place - 1, max(place - _LOOK_BACK, -1), -1):
            if timeline.sitting[other] == timeline.sitting[place] and timeline.by_person[other]:
                return self.space.sentences.of_turn(timeline.rows.item(other))
        return range(0)

    def leave_out(self, rows: list[int]) -> None:
        """These turns are in the prompt already."""
        if rows:
            self.turns[rows] = False
            self.visible = self.statements.visible(self.turns, self.memories)
            vars(self).pop("own", None)

    def worth_of(self, sought: list[int]) -> dict[int, float]:
        """Share out a weight of 1 among some terms, giving more to the rarer ones."""
        turns, sought = self.space.turns, list(dict.fromkeys(sought))
        rarity = rarity_in_space(np.array(turns.keywords.counts(sought)), len(turns))
        return dict(zip(sought, (rarity / (rarity.sum() or 1)).tolist(), strict=True))
