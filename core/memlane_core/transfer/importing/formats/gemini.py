"""Gemini's history from Google Takeout: My Activity as JSON or HTML, and Workspace's chats."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath
from typing import NamedTuple

from memlane_core.base.hashing import digest
from memlane_core.base.json_values import Object, fields, first, name, names, objects, string
from memlane_core.transfer.importing.formats import takeout_page
from memlane_core.transfer.importing.formats.shapes import MEDIA, Format, each, no_record, spoken
from memlane_core.transfer.importing.html_text import text_of_html
from memlane_core.transfer.importing.items import ImportedTurn, Item, ReaderWarning, Skipped
from memlane_core.transfer.importing.records import JsonRecord
from memlane_schemas.unicode import well_formed

_TITLE = "Gemini (Google Takeout)"
_PRODUCT = re.compile(r"Gemini|\bBard\b")
_CHAT = re.compile(r"gemini\.google\.com/(?:u/\d+/)?(?:app|gem/[\w-]+)/([\w-]+)")
# A title is the prompt behind a label in the account's language. Most labels end in a colon.
_VERB = re.compile(
    r"(?:Prompted|Branched|Asked|Said|Submitted query"
    r"|Hiciste la petición|Υποβλήθηκε το ερώτημα):?\s+"
)
_LABEL = re.compile(r"[^:\uff1a\n]{1,40}[:\uff1a]\s*")
_CANVAS_LABEL = re.compile(r"\ACreated\sGemini\sCanvas\stitled\s")
_NEW_CHAT_AFTER = timedelta(minutes=30)
_NOT_A_PROMPT = Skipped("Google activity that is not a prompt to Gemini")


class _Exchange(NamedTuple):
    at: datetime | None
    chat: str
    title: str
    answer: str
    files: int
    is_canvas: bool


def _is_gemini(activity: Object) -> bool:
    products = (string(activity.get("header")), *names(activity.get("products")))
    return "title" in activity and "time" in activity and any(map(_PRODUCT.search, products))


def _exchange(activity: Object) -> _Exchange:
    try:
        at = datetime.fromisoformat(string(activity.get("time"))).replace(microsecond=0)
    except ValueError:
        at = None
    links = [activity.get("titleUrl"), *(d.get("url") for d in objects(activity.get("details")))]
    chat = _CHAT.search(" ".join(map(string, links)))
    title = string(activity.get("title"))
    shown = [
        text_of_html(string(each.get("html"))) for each in objects(activity.get("safeHtmlItem"))
    ]
    # Every language keeps the product's name. The canvas's text is a subtitle, and has no answer.
    subtitles = [string(each.get("name")) for each in objects(activity.get("subtitles"))]
    is_canvas = bool(_CANVAS_LABEL.match(title)) or (
        "Canvas" in title and "Gemini" in title and any(subtitles) and not any(shown)
    )
    shown += subtitles if is_canvas else []
    files = activity.get("attachedFiles")
    answer, count = "\n\n".join(filter(None, shown)), len(files) if isinstance(files, list) else 0
    return _Exchange(at, chat[1] if chat else "", title, answer, count, is_canvas)


def _label(title: str) -> str:
    found = _VERB.match(title) or _LABEL.match(title)
    return found[0] if found else ""


def _said(exchange: _Exchange, labels: set[str]) -> tuple[str, str]:
    """Return the prompt and the answer. Feedback and the like have neither."""
    if exchange.is_canvas:
        return "", f"{_CANVAS_LABEL.sub('', exchange.title)}\n\n{exchange.answer}".strip()
    label = _label(exchange.title)
    if label in labels or _VERB.match(label):
        return exchange.title.removeprefix(label).strip(), exchange.answer
    return exchange.title.strip() if exchange.answer else "", exchange.answer


def _labels(exchanges: list[_Exchange]) -> set[str]:
    """Find the file's labels. Words before a colon that are rare belong to the prompt itself."""
    counts = Counter(_label(each.title) for each in exchanges if each.answer and not each.is_canvas)
    unknown = sum(count for label, count in counts.items() if not _VERB.match(label))
    return {label for label, count in counts.items() if label and 4 * count >= unknown}


def _wall_clock(at: datetime | None) -> datetime:
    """Return a key that sorts times with and without a zone together."""
    return (at or datetime.min.replace(tzinfo=UTC)).replace(tzinfo=(at and at.tzinfo) or UTC)


def _read(records: Iterator[JsonRecord], _: PurePosixPath) -> Iterator[Item]:
    exchanges = []
    for activity in (fields(record.value) for record in records):
        if _is_gemini(activity):
            exchanges.append(_exchange(activity))
        else:
            yield _NOT_A_PROMPT
    exchanges.reverse()  # Takeout lists the newest first.
    if all(each.at for each in exchanges):
        exchanges.sort(key=lambda each: _wall_clock(each.at))
    else:
        yield ReaderWarning(
            "Some of Gemini's dates could not be read. Takeout's JSON has them all."
        )
    labels = _labels(exchanges)
    titles: dict[str, str] = {}
    chat, last = "", None
    for exchange in exchanges:
        prompt, answer = _said(exchange, labels)
        if not prompt and not answer:
            yield _NOT_A_PROMPT
            continue
        at = _wall_clock(exchange.at)
        # Older activity names no chat, so a pause is taken to begin a new one.
        if exchange.chat or last is None or at - last > _NEW_CHAT_AFTER:
            chat = exchange.chat or f"{at.timestamp():.0f}"
        last, words = at, well_formed(prompt or answer)
        title = titles.setdefault(chat, words[:80].partition("\n")[0])
        key = f"{at.timestamp():.0f}-{digest(''.join(words.split())) % 2**32:08x}"
        if prompt:
            yield ImportedTurn(
                f"gemini:{chat}", "user", prompt, f"{key}-u", exchange.at, title=title
            )
        if answer:
            yield ImportedTurn(
                f"gemini:{chat}", "assistant", answer, f"{key}-a", exchange.at, title=title
            )
        yield from [MEDIA] * exchange.files


def _workspace_chat(chat: Object) -> Iterator[Item]:
    thread = f"gemini:{name(chat.get('creation_time'))}"
    for turn in objects(chat.get("conversation_turns")):
        for role, field in (("user", "user_turn"), ("assistant", "system_turn")):
            if said := fields(turn.get(field)):
                parts = [
                    each
                    for part in objects(said.get("text"))
                    for each in (part, *objects(part.get("cards")))
                ]
                texts = [said.get("prompt"), *(first(part, "data", "content") for part in parts)]
                text = "\n\n".join(filter(None, map(string, texts))).strip()
                at, title = said.get("turn_last_modified"), name(chat.get("title")) or None
                yield spoken(
                    thread, role, text, at=at, title=title, began=chat.get("creation_time")
                )


FORMAT = Format("gemini", _TITLE, _is_gemini, _read)
PAGE = Format(
    "gemini",
    _TITLE,
    no_record,
    _read,
    opens=lambda file, head: bool(_PRODUCT.search(takeout_page.product(file, head) or "")),
    split=takeout_page.activities,
)
WORKSPACE = Format("gemini", _TITLE, lambda r: "conversation_turns" in r, each(_workspace_chat))
