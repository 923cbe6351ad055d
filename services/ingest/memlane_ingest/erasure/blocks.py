"""Removes erased text from the later versions of a block, which carry it forward."""

from memlane_core.text.terms import stems
from memlane_schemas.blocks import BlockEdit, BlockWritten


class BlockCleaner:
    """Cleans the versions of one block, which must be given in the order of writing."""

    def __init__(self) -> None:
        self._last_lines: set[str] = set()
        self._kept_lines: set[str] = set()
        self._erased_lines: set[str] = set()
        self._erased_words: set[str] = set()

    def clean(self, written: BlockWritten, *, erased: bool, proposed: bool) -> BlockWritten | None:
        """Remove the lines that erased versions added. Return None if this one is erased."""
        lines = written.text.split("\n")
        new = set(lines) - self._last_lines
        if erased:
            self._erase(new)
        elif written.edit is None or written.edit.mode != "append":
            # A rewrite may have put the same thing in other words, so one shared word is enough.
            reworded = new - self._kept_lines
            self._erased_lines |= {line for line in reworded if self._tells(line)}
        kept = [line for line in lines if line not in self._erased_lines]
        if not proposed:
            self._last_lines = set(lines)
            self._kept_lines.update(kept)
        if erased:
            return None
        edit = written.edit
        if edit and self._repeats(edit):
            edit = None
        if len(kept) == len(lines) and edit is written.edit:
            return written
        return written.model_copy(update={"text": "\n".join(kept), "edit": edit})

    def _erase(self, lines: set[str]) -> None:
        own = {line for line in lines - self._kept_lines if line.strip()}
        self._erased_lines |= own
        self._erased_words |= set(stems(" ".join(own))) - set(stems(" ".join(self._kept_lines)))

    def _repeats(self, edit: BlockEdit) -> bool:
        if edit.mode == "append":
            return not self._erased_lines.isdisjoint(edit.text.split("\n"))
        return self._tells(f"{edit.old} {edit.text}")

    def _tells(self, text: str) -> bool:
        return bool(self._erased_words) and not self._erased_words.isdisjoint(stems(text))
