"""Fits passages of earlier conversations into a budget, under their days and in order."""

from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Literal, NamedTuple

import numpy as np

from memlane_core.statements.labels import Purpose
from memlane_core.text.features import TextFlag
from memlane_core.text.quoting import for_prompt
from memlane_core.text.terms import terms
from memlane_core.text.tokens import cut_to_tokens
from memlane_recall.context.budget import Budget, cost
from memlane_recall.context.excerpts import Excerpts
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.lines import GAP, turn_line, weekday_and_day
from memlane_recall.context.needs import Needs
from memlane_recall.context.told import AVOIDED, NO_ROOM, Told
from memlane_recall.index.sentences import FICTION, OPENS_PLAY, QUOTED
from memlane_recall.index.statements import LIKELY
from memlane_recall.ranking.candidates import timeline_of
from memlane_recall.ranking.query import Ranked
from memlane_recall.ranking.speakers import named_speakers
from memlane_recall.search.hits import turn_hit
from memlane_schemas.recall import Hit

Setting = Literal["real", "fiction", "not the user's own", "from a document"]

_HEADING = "Earlier conversations:"
_GAP_TOKENS = cost(GAP)
_NEIGHBOUR_TOKENS = 35
_TITLE_TOKENS = 12
_SHORT_TERMS = 5
# The first hits bring the answer to a question that they ask.
_ANSWERED = 4
_MISFITS = 4
_PROMPT_WITHIN = 3
_PROMPT_CHARACTERS = 2_000
_ENDING_TURNS, _ENDING_TOKENS = 4, 80
_LEAST_TOKENS = 12
_ONLY_OPENS = 0.8
_AMPLE_ANSWERS = 2
_ANSWER_SHARE, _ADVICE_SHARE = 0.15, 0.45


class _Line(NamedTuple):
    text: str
    heading: tuple[str, int]
    """The day and the thread."""


def _admitted(known: Knowledge, needs: Needs) -> set[Setting]:
    """Fiction is told only within fiction, or to a request that asks about it."""
    sentences, verdicts = known.space.sentences, known.statements.verdicts
    latest = [each for row in needs.thread[-4:].tolist() for each in sentences.of_turn(row)]
    if needs.wants(Purpose.STORY) or (latest and verdicts[latest, FICTION].mean() > LIKELY):
        return {"real", "fiction", "not the user's own"}
    about_work = needs.wants(Purpose.RECOLLECTION) and not needs.calls_for()
    return {"real", "not the user's own"} if about_work else {"real"}


class Passages:
    """Text that is not the user's own life is left out, or else labelled as what it is."""

    def __init__(self, known: Knowledge, budget: Budget, told: Told, needs: Needs) -> None:
        self._known, self._budget, self._told = known, budget, told
        self._excerpts = known.statements.memoised(Excerpts)
        self._admitted = _admitted(known, needs)
        self._space, self._turns = known.space, known.space.turns
        self.timeline, _ = timeline_of(known.space, known.turns)
        self._lines: dict[int, _Line] = {}
        self._headings: dict[tuple[str, int], str] = {}
        self._worth = known.worth_of(known.question.terms)
        speakers = named_speakers(self.timeline, known.question.wording.words)
        self.names_someone = bool(speakers)
        self._nicknames = {
            code: named.word
            for named in speakers
            for code in named.speakers
            if named.word.folded not in (self._turns.speaker.names[code] or "").casefold().split()
        }

    def _row(self, place: int) -> int:
        return int(self.timeline.rows[place])

    def beside(self, place: int, step: int) -> int | None:
        timeline, other = self.timeline, place + step
        inside = 0 <= other < len(timeline) and timeline.sitting[other] == timeline.sitting[place]
        return other if inside else None

    def _prompt(self, place: int) -> int | None:
        """Find the person's turn that a machine's turn answers."""
        earlier = (self.beside(place, -step) for step in range(1, _PROMPT_WITHIN + 1))
        return next((n for n in earlier if n is not None and self.timeline.by_person[n]), None)

    def _answered(self, place: int) -> int | None:
        """Find the row that a machine's turn answers, even if the request's filter left it out."""
        if self.timeline.by_person[place]:
            return None
        if self._known.question.filter is None:
            return None if (prompt := self._prompt(place)) is None else self._row(prompt)
        turns, row = self._turns, self._row(place)
        thread = turns.in_order(turns.thread[row] or "", turns.current())
        before = thread[: int((thread == row).argmax())][-_PROMPT_WITHIN:].tolist()
        return next((each for each in reversed(before) if turns.role_of(each) == "user"), None)

    def setting(self, place: int) -> Setting:
        """A reply has the setting of what it answers, since it repeats and continues that."""
        row = self._row(place)
        if self._known.statements.documents[row]:
            return "from a document"
        marked = self._known.statements.marks[row] == 1
        if (answered := self._answered(place)) is not None:
            row = answered
        own = self._space.sentences.of_turn(row)
        statements = self._known.statements
        foreign = [each for each in own if statements.foreign[each]]
        if not foreign:
            if marked or statements.marks[row] == 1:
                return "fiction"
            return "not the user's own" if statements.pasted[row] else "real"
        fiction, quoted = statements.verdicts[foreign][:, [FICTION, QUOTED]].sum(axis=0)
        return "fiction" if fiction > quoted else "not the user's own"

    def _admits(self, place: int, setting: Setting) -> bool:
        """A request for one project may hear all of it, such as a character's story."""
        in_project = self._known.question.project and self._turns.project[self._row(place)]
        return bool(in_project) or setting in (*self._admitted, "from a document")

    def _showable(
        self, place: int, hit: Hit, *, whole: bool, foreign: bool, listed: bool
    ) -> tuple[str, list[int]]:
        """Blank out what must not be shown. Also return the statements that remain."""
        statements, text, remaining = self._known.statements, hit.text, []
        sentences = self._space.sentences.of_turn(self._row(place))
        for sentence in sentences:
            # In a list of conversations, "let's play" says what one was about.
            opens = listed and statements.verdicts.item(sentence, OPENS_PLAY) > _ONLY_OPENS
            harmless = foreign or opens
            if (
                sentence in statements.hidden
                or (sentence in self._told.sentences and not whole)
                or (statements.foreign[sentence] and not harmless)
            ):
                start, _ = statements.span(sentence)
                end = statements.span(sentence + 1)[0] if sentence + 1 in sentences else len(text)
                text = text[:start] + "\0" * (end - start) + text[end:]
            elif (number := statements.number_of(sentence)) is not None:
                remaining += [number] if statements.certainty[number] > LIKELY else []
        if hit.excerpt and (start := hit.text.find(hit.excerpt)) >= 0:
            text = text[start : start + len(hit.excerpt)]
        return text, remaining

    def _unwelcome_reply(self, place: int) -> str | None:
        """Say why a reply is left out for what it answers, which it repeats in other words."""
        if (answered := self._answered(place)) is None:
            return None
        if self._known.statements.has_hidden(answered):
            return "It answers a statement that the owner has hidden."
        prompt = self._turns.text[answered][:_PROMPT_CHARACTERS]
        return AVOIDED if self._known.avoided.is_in(prompt) else None

    def _who(self, row: int) -> str:
        if self._known.statements.documents[row]:  # The heading above it has the title.
            page = (self._turns.metadata(row) or {}).get("page")
            return f"page {page}" if page else "document"
        name = self._turns.speaker[row] or self._turns.role_of(row)
        word = self._nicknames.get(self._turns.speaker.codes.values.item(row))
        return f"{name} ({word.folded.title()})" if word else name

    def show(self, place: int, tokens: int, why: str, ranked: Ranked | None = None) -> bool:
        """Show about this many tokens of a turn. One that is not `ranked` only explains another."""
        if place in self._lines and not ranked:
            return True
        row, known = self._row(place), self._known
        hit = turn_hit(self._space, ranked or Ranked(row, 0, {}), known.question)
        setting, matched = self.setting(place), bool(ranked and ranked.relevance)
        admitted = self._admits(place, setting)
        if not admitted and not self.timeline.by_person[place]:
            return self._leave_out(hit, f"It answers text that is {setting}.")
        if unwelcome := self._unwelcome_reply(place):
            return self._leave_out(hit, unwelcome)
        # A turn that has no vectors yet has no sentences that could be blanked out.
        unread = not self._space.sentences.of_turn(row)
        if unread and (not admitted or known.statements.has_hidden(row)):
            return self._leave_out(
                hit, "It has a hidden part." if admitted else f"It is {setting}."
            )
        showable, stated = self._showable(
            place, hit, whole=not ranked, foreign=admitted, listed=bool(ranked) and not matched
        )
        if not (text := self._excerpts(showable).best(self._worth, tokens)):
            return setting != "real" and self._leave_out(hit, f"It is {setting}.")
        shown = [number for number in stated if known.statements.text(number)[:40] in text]
        if known.avoided.is_in(text) or any(map(known.is_withheld, shown)):
            return self._leave_out(hit, AVOIDED)
        if not admitted and matched and self._worth.keys().isdisjoint(terms(text)):
            return self._leave_out(hit, f"The part that matches is {setting}.")
        is_labelled = setting == "fiction" or (admitted and setting == "not the user's own")
        label = f"({setting}) " * is_labelled
        line = turn_line(self._who(row), label + text, known.about_passage(hit, text))
        key = (weekday_and_day(self._turns.time(row), known.question.zone), self._thread(row))
        title = self._headings[key] if key in self._headings else self._title(row)
        extra = cost(line) + self._heading_cost(key, title)
        extra -= cost(self._lines[place].text) if place in self._lines else -_GAP_TOKENS
        if not self._budget.spend(extra):
            return self._leave_out(hit, NO_ROOM)
        if not all(map(self._told.add_successors, shown)):
            self._budget.left += extra
            return self._leave_out(hit, "There was no room for what has replaced it.")
        self._headings[key] = title
        self._lines[place] = _Line(line, key)
        if ranked:
            self._budget.used(hit, text, why)
            self._told.sentences.update(known.statements.sentence[shown].tolist())
        else:
            self._budget.note(hit, text, why, included=True)
        return True

    def _leave_out(self, hit: Hit, why: str) -> bool:
        if self._budget.reasons is not None:
            self._budget.note(hit, cut_to_tokens(hit.text, _NEIGHBOUR_TOKENS), why, included=False)
        return False

    def _thread(self, row: int) -> int:
        return int(self._turns.thread.codes.values.item(row))

    def _title(self, row: int) -> str:
        if not (title := self._turns.title[row]) or self._known.avoided.is_in(title):
            return ""
        return cut_to_tokens(for_prompt(title[:200]), _TITLE_TOKENS)

    def _heading_cost(self, key: tuple[str, int], title: str) -> int:
        if key in self._headings:
            return 0
        return cost(f"[{key[0]}] {title}") - _GAP_TOKENS + (0 if self._lines else cost(_HEADING))

    def _asks(self, place: int) -> bool:
        return bool(self._turns.text_flags.values[self._row(place)] & TextFlag.ASKS.value)

    def _lead_in(self, place: int) -> int | None:
        """Find the turn without which this one would be an answer to nothing."""
        if not self.timeline.by_person[place]:
            return self._prompt(place)
        short = self._turns.keywords.lengths.values[self._row(place)] <= _SHORT_TERMS
        before = self.beside(place, -1)
        if before is None or not (short or self.timeline.by_person[before]):
            return None
        return before if self._asks(before) or (short and self.timeline.by_person[before]) else None

    def show_ending(self, found: list[Ranked]) -> None:
        """Show how the best-matching story was left, so that it can be taken up from there."""
        places = (int(self.timeline.place[ranked.row]) for ranked in found)
        if (best := next((n for n in places if self.setting(n) == "fiction"), None)) is None:
            return
        threads = self._turns.thread.codes.values[self.timeline.rows]
        backwards = np.flatnonzero(threads == threads[best])[::-1].tolist()
        story = (place for place in backwards if self.setting(place) == "fiction")
        for place in islice(story, _ENDING_TURNS):
            ranked = Ranked(self._row(place), 0, {})
            self.show(place, _ENDING_TOKENS, "The story was left here.", ranked)

    def fill(
        self, found: list[Ranked], sizes: Iterator[int], needs: Needs, *, answers: bool
    ) -> None:
        """Show the best turns, each cut to the next of `sizes`. With `answers`, add replies."""
        misfits = shown = 0
        # The assistant's list or code is of little use in part, so the best answers get more room.
        share = _ADVICE_SHARE if needs.wants(Purpose.ADVICE) else _ANSWER_SHARE
        ample = chain(repeat(int(self._budget.left * share), _AMPLE_ANSWERS), repeat(0))
        for ranked in found:
            if self._budget.left < _LEAST_TOKENS:
                return
            place, tokens = int(self.timeline.place[ranked.row]), next(sizes)
            by_person = self.timeline.by_person[place]
            if not by_person and place not in self._lines:
                tokens = max(tokens, next(ample))
            elif not by_person:
                tokens = max(tokens, cost(self._lines[place].text))
            if not self._lines:
                tokens = min(tokens, self._budget.left - 2 * cost(_HEADING) - 15)
            if self.show(place, tokens, "It matches the request.", ranked):
                shown += 1
                before, after = self._lead_in(place), self.beside(place, 1)
                if before is not None and (shown <= 2 * _ANSWERED or not by_person):
                    self.show(before, _NEIGHBOUR_TOKENS, "The next turn answers it.")
                if after is None or not by_person or shown > (_ANSWERED if answers else 1):
                    continue
                if not self.timeline.by_person[after] and shown <= _AMPLE_ANSWERS:
                    self.show(after, max(next(ample), _NEIGHBOUR_TOKENS), "It answers a match.")
                elif self._asks(place):
                    self.show(after, _NEIGHBOUR_TOKENS, "It answers a match.")
            elif self._budget.left < tokens and (misfits := misfits + 1) == _MISFITS:
                return

    def text(self) -> str:
        """Each thread's day is told in one piece, and the pieces in order of time."""
        pieces: dict[tuple[str, int], list[int]] = {}
        for place in sorted(self._lines):
            pieces.setdefault(self._lines[place].heading, []).append(place)
        lines, last_day = [_HEADING], ""
        for key in sorted(pieces, key=lambda key: self.timeline.said_at[pieces[key][0]]):
            said_on, last_day = "same day" if key[0] == last_day else key[0], key[0]
            lines.append(f"[{said_on}] {self._headings[key]}".rstrip())
            for place in pieces[key]:
                if place != pieces[key][0] and place - 1 not in self._lines:
                    lines.append(GAP)
                lines.append(self._lines[place].text)
        return "\n".join(lines) if pieces else ""
