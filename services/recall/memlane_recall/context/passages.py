"""Fits ranked turns, and the neighbours needed to understand them, into a budget."""

from collections.abc import Iterator

from memlane_core.text.features import TextFlag
from memlane_core.text.quoting import for_prompt
from memlane_core.text.tokens import count_tokens, cut_to_tokens
from memlane_recall.context.lines import day, turn_line
from memlane_recall.index.space import SpaceIndex
from memlane_recall.index.timeline import Timeline
from memlane_recall.ranking.query import Question, Ranked
from memlane_recall.search.hits import turn_hit
from memlane_schemas.recall import Hit

_GAP = "…"
_NEIGHBOUR_TOKENS = 70
_TITLE_TOKENS = 12
_SHORT_TERMS = 5
# The first hits get both neighbours, and later ones only a neighbour that they lean on.
_SURROUNDED = 2
_SUPPORTED = 8
_MISFITS = 8


def who(space: SpaceIndex, row: int) -> str:
    return space.turns.speaker[row] or space.turns.role_of(row)


class Extract:
    """Lines by their place in the timeline, under a heading for each thread and day."""

    def __init__(
        self, space: SpaceIndex, question: Question, timeline: Timeline, budget: int
    ) -> None:
        self._space, self._question, self._timeline = space, question, timeline
        self.left = budget
        self.hits: list[Hit] = []
        self._lines: dict[int, tuple[str, int]] = {}
        self._headings: dict[tuple[int, str], str] = {}
        self._heading_of: dict[int, tuple[int, str]] = {}

    def fill(self, found: list[Ranked]) -> None:
        misfits = 0
        for ranked in found:
            place = int(self._timeline.place[ranked.row])
            hit = turn_hit(self._space, ranked, self._question)
            # The best hit is worth cutting; a later one gives way to one that fits.
            if self._show(place, hit, hit.excerpt or hit.text, cut=not self.hits):
                self.hits.append(hit)
                for other in self._needed(place):
                    self._show_neighbour(other, before=other < place)
            elif (misfits := misfits + 1) == _MISFITS:
                return

    def _needed(self, place: int) -> Iterator[int]:
        timeline, turns, rank = self._timeline, self._space.turns, len(self.hits)

        def asks(place: int) -> bool:
            return bool(turns.text_flags.values[timeline.rows[place]] & TextFlag.ASKS.value)

        short = turns.keywords.lengths.values[timeline.rows[place]] <= _SHORT_TERMS
        for other in (place + 1, place - 1) if rank <= _SUPPORTED else ():
            if 0 <= other < len(timeline) and timeline.sitting[other] == timeline.sitting[place]:
                leans = asks(min(place, other)) or (short and other < place)
                if (leans or rank <= _SURROUNDED) and other not in self._lines:
                    yield other

    def _show_neighbour(self, place: int, *, before: bool) -> None:
        row = int(self._timeline.rows[place])
        hit = turn_hit(self._space, Ranked(row, 0, {}), self._question, excerpt=False)
        # What led up to a hit is at the end of the turn before it.
        self._show(place, hit, cut_to_tokens(hit.text, _NEIGHBOUR_TOKENS, keep_end=before))

    def _show(self, place: int, hit: Hit, text: str, *, cut: bool = False) -> bool:
        assert hit.at
        turns, row = self._space.turns, int(self._timeline.rows[place])
        key = (int(turns.thread.codes.values[row]), day(hit.at, self._question.zone))
        heading, extra = self._headings.get(key), count_tokens(_GAP) + 1
        if heading is None:
            title = cut_to_tokens(for_prompt((turns.title[row] or "")[:200]), _TITLE_TOKENS)
            heading = f"[{key[1]}] {title}".rstrip()
            extra = count_tokens(heading) + 1
        paid = self._lines[place][1] if place in self._lines else -extra
        line = turn_line(who(self._space, row), text, hit)
        if cut:
            line = cut_to_tokens(line, self.left + paid - 1)
        cost = count_tokens(line) + 1
        if not line or cost - paid > self.left:
            return False
        self.left -= cost - paid
        self._lines[place], self._headings[key], self._heading_of[place] = (
            (line, cost),
            heading,
            key,
        )
        return True

    def lines(self) -> list[str]:
        """Each thread's day is told in one piece, and the pieces in order of time."""
        pieces: dict[tuple[int, str], list[int]] = {}
        for place in sorted(self._lines):
            pieces.setdefault(self._heading_of[place], []).append(place)
        lines = []
        for key in sorted(pieces, key=lambda key: self._timeline.said_at[pieces[key][0]]):
            lines.append(self._headings[key])
            for place in pieces[key]:
                if place != pieces[key][0] and place - 1 not in self._lines:
                    lines.append(_GAP)
                lines.append(self._lines[place][0])
        return lines
