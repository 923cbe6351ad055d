"""Telegram Desktop's export of one chat or of a whole account, as JSON or HTML."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from bs4 import Tag

from memlane_core.base.json_values import Object, fields, first, name, objects, string
from memlane_core.transfer.importing.files import File
from memlane_core.transfer.importing.formats.shapes import MEDIA, NO_TEXT, NOTICE, Format, no_record
from memlane_core.transfer.importing.html_text import cards, is_cut_off, parsed
from memlane_core.transfer.importing.items import PASTED, ImportedTurn, Item, Participant, Skipped
from memlane_core.transfer.importing.records import UNREAD_REST, JsonRecord, nested_records
from memlane_core.transfer.importing.report import CUT_OFF

_CHAT_TYPE = (
    r"(?:(?:personal|bot)_chat|saved_messages|(?:private|public)_(?:group|supergroup|channel))"
)
_OPENS_JSON = re.compile(
    r'\s*\{\s*(?:"about"\s*:\s*"[^"]*Telegram|"personal_information"\s*:'
    r'|"chats"\s*:\s*\{\s*"(?:about|list)"'
    rf'|[^{{]*?"type"\s*:\s*"{_CHAT_TYPE}"\s*,\s*"id"[^{{]*"messages")'
)
_MEDIA_FIELDS = ("photo", "file", "media_type", "location_information", "contact_information")
_PAGE_TIME = re.compile(r"(\d\d)\.(\d\d)\.(\d{4}) ([\d:]+)(?: UTC(\S+))?")
_PAGE_TITLE = re.compile(r'<div class="text bold">(.*?)</div>', re.DOTALL)
_MESSAGE = '<div class="message '


def _split_json(file: File, on_read: Callable[[int], None]) -> Iterator[JsonRecord]:
    with file.text(on_read) as stream:
        yield from nested_records(stream, ("chats", "left_chats", "list"), "messages")


def _shown(element: Tag | None) -> str:
    if element is None:
        return ""
    for line_break in element.find_all("br"):
        line_break.replace_with("\n")
    return element.get_text().strip()


def _author(body: Tag) -> str:
    """The name is followed by a date in a forwarded message, and sometimes by a bot's name."""
    author = body.find("div", class_="from_name", recursive=False)
    return next(author.stripped_strings, "").partition(" via @")[0] if author else ""


def _page_message(card: str, last_author: str) -> Object:
    """Give a message of the HTML page the shape that the JSON has."""
    message = parsed(card).div
    body = message and message.find("div", class_="body", recursive=False)
    if not message or not body or "service" in message.get_attribute_list("class"):
        return {"type": "service"}
    date, forwarded = body.find("div", class_="date"), body.select_one(".forwarded.body")
    written = str(date.get("title")) if date else ""
    return {
        "id": str(message.get("id", "")).removeprefix("message"),
        "date": _PAGE_TIME.sub(r"\3-\2-\1T\4\5", written),
        "from": _author(body) or last_author,
        "text": _shown(body.find("div", class_="text")),
        "media_type": bool(body.find("div", class_="media_wrap")),
    } | ({"forwarded_from": _author(forwarded)} if forwarded else {})


def _split_page(file: File, _: Callable[[int], None]) -> Iterator[JsonRecord]:
    page = file.content().decode("utf-8-sig", "replace")
    title = _PAGE_TITLE.search(page)
    chat = {"name": _shown(parsed(title[1])) if title else file.path.parent.name}
    found, is_cut, author = list(cards(page, _MESSAGE)), is_cut_off(page), ""
    for line, card in found[: -1 if is_cut else None]:
        message = _page_message(card, author)
        author = message.get("from", author)
        yield JsonRecord({"about": chat, "messages": message}, line)
    if is_cut:
        yield JsonRecord(Skipped(UNREAD_REST, CUT_OFF), page.count("\n") + 1)


def _piece(piece: object) -> str:
    text, link = string(piece) or string(fields(piece).get("text")), fields(piece).get("href")
    return f"{text} ({link})" if link and link != text else text


def _formatted(written: object) -> str:
    return "".join(map(_piece, written)) if isinstance(written, list) else string(written)


def _text(message: Object) -> str:
    lines = [_formatted(message.get("text"))]
    if listed := fields(first(message, "poll", "todo_list")):
        lines.append(_formatted(first(listed, "question", "title")))
        lines += [f"- {_formatted(each.get('text'))}" for each in objects(listed.get("answers"))]
    lines += [string(message.get(field)) for field in ("place_name", "address")]
    return "\n".join(filter(None, lines)).strip()


def _is_owner(chat: Object, message: Object) -> bool:
    sender = name(message.get("from_id")).removeprefix("user")
    if account := name(fields(chat.get("personal_information")).get("user_id")):
        return sender == account
    if chat.get("type") not in ("personal_chat", "bot_chat"):
        return chat.get("type") == "saved_messages" and "forwarded_from" not in message
    # A chat between two has the name of the other one, and in newer exports their id too.
    is_other = sender == name(chat.get("id")) or message.get("from") == chat.get("name")
    return bool(chat.get("name") and message.get("from")) and not is_other


def _read(records: Iterator[JsonRecord], _: PurePosixPath) -> Iterator[Item]:
    known: set[Participant] = set()
    for record in (fields(each.value) for each in records):
        chat, message = record["about"], fields(record["messages"])
        if message.get("type") == "service":
            yield NOTICE
            continue
        text, has_media = _text(message), any(message.get(field) for field in _MEDIA_FIELDS)
        if has_media or not text:
            yield MEDIA if has_media else NO_TEXT
        if not text:
            continue
        speaker, is_owner = (
            name(first(message, "from", "from_id")) or "Unknown",
            _is_owner(chat, message),
        )
        is_bot = chat.get("type") == "bot_chat" and not is_owner
        if not is_bot and (person := Participant(speaker, is_owner)) not in known:
            known.add(person)
            yield person
        title, is_forwarded = name(chat.get("name")), "forwarded_from" in message
        yield ImportedTurn(
            f"telegram:{name(chat.get('id')) or title}",
            "assistant" if is_bot else "user",
            text,
            id=name(message.get("id")) or None,
            at=first(message, "date_unixtime", "date"),
            edited=first(message, "edited_unixtime", "edited"),
            speaker=speaker,
            title=f"Telegram: {title or 'Saved messages'}",
            tags=PASTED if is_forwarded else (),
            metadata={"forwarded_from": message["forwarded_from"]} if is_forwarded else None,
        )


def _opens_page(_: File, head: str) -> bool:
    return '<div class="page_wrap">' in head and _MESSAGE in head


def _opens_json(_: File, head: str) -> bool:
    return bool(_OPENS_JSON.match(head[:2000]))


FORMAT = Format(
    "telegram", "Telegram", no_record, _read, opens=_opens_json, split=_split_json, has_people=True
)
PAGE = Format(
    "telegram", "Telegram", no_record, _read, opens=_opens_page, split=_split_page, has_people=True
)


def _read_chats(records: Iterator[JsonRecord], path: PurePosixPath) -> Iterator[Item]:
    messages = (
        record._replace(value={"about": record.value, "messages": message})
        for record in records
        for message in objects(fields(record.value).get("messages"))
    )
    return _read(messages, path)


def _is_chat(record: Object) -> bool:
    return "messages" in record and bool(re.fullmatch(_CHAT_TYPE, string(record.get("type"))))


# These are chats that another program has saved again, and that so cannot be streamed.
CHATS = Format("telegram", "Telegram", _is_chat, _read_chats, has_people=True)
