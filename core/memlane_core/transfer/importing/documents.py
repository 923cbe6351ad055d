"""Plain text, HTML, PDF and Word files, which become passages that name their title and page."""

import io
import logging
import re
import zipfile
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from memlane_core.transfer.importing.cutting import PASSAGE_BREAKS, cut
from memlane_core.transfer.importing.files import UPLOAD, File
from memlane_core.transfer.importing.formats import takeout_page
from memlane_core.transfer.importing.html_text import parsed, text_of_html
from memlane_core.transfer.importing.items import (
    DOCUMENT,
    PASTED,
    Edition,
    ImportedTurn,
    Item,
    Skipped,
)
from memlane_core.transfer.importing.report import CUT_OFF
from memlane_schemas.storage.backup import FOLDER, IMPORT_SOURCE
from memlane_schemas.unicode import normalize

SOURCE = f"{IMPORT_SOURCE}/document"
THREAD = "document:"
MADE = "made"
"""The metadata that tells when a PDF was made, as the file writes it."""
# The embedder reads about this much of a text.
PASSAGE_CHARACTERS = 1000
_TITLE_CHARACTERS = 120
_PAGE_BREAK = "\ue00c"
# The pages with which an export presents itself, or repeats its conversations.
_EXPORT_PAGES = ("chat.html", "archive_browser.html", "export_results.html")
_PLACEHOLDER_TITLE = re.compile(
    r"(?i)untitled|unknown|(?:word )?document\d*|microsoft \w+ - .*|.*\.\w{3,4}"
)
_RENDERED_BREAK = b"<w:lastRenderedPageBreak/>"
_TYPED_BREAK = re.compile(rb'<w:br w:type="page"\s*/>')
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_HYPHENATED = re.compile(r"(?<=[a-zß-ÿ]{2})[-\u00ad]\n(?=[a-zß-ÿ]{2})")
_WRAP_OR_LEADER = re.compile(r" ?\n(?=[a-zß-ÿ])|(?: ?\.){5,}+ ?")
_SCANNED = Skipped("a page without text; if it is a scan, run text recognition on it first")
_UNREADABLE = "a document that cannot be read"


class _Document(NamedTuple):
    pages: list[str]
    title: str = ""
    written: object = None
    is_paged: bool = False
    made: str = ""


class Opening(NamedTuple):
    """The start of a file's text, by which it is compared with another of the same name."""

    text: str
    made: str = ""


def _text(file: File) -> _Document:
    text = io.StringIO(file.saved_text(), None).read()
    if "\0" in text:
        raise OSError("it is not text")
    return _Document(text.split("\f"), is_paged="\f" in text)


def _html(file: File) -> _Document:
    page = parsed(file.content())
    heading = page.title or page.h1
    title = heading.get_text(" ") if heading else ""
    for menu in page.find_all("nav"):
        menu.decompose()
    return _Document([text_of_html(page, links=False)], title)


def _as_typed(typeset: str) -> str:
    """Undo the typesetting, which would hide words from a search and cut sentences apart."""
    text = _LIGATURE.sub(lambda found: normalize("NFKC", found[0]), typeset)
    return _WRAP_OR_LEADER.sub(" ", _HYPHENATED.sub("", text))


def _pdf(file: File) -> _Document:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It logs every flaw that it gets past.
    content = file.content()
    if b"%%EOF" not in content[-4096:]:
        raise OSError(CUT_OFF)
    reader = pypdf.PdfReader(io.BytesIO(content))
    if reader.is_encrypted and not reader.decrypt(""):
        raise OSError("it needs a password; save a copy without one")
    about = reader.metadata
    made = re.match(r"(?:D:)?((\d{8})\d*)", str(about and about.creation_date_raw))
    pages = [_as_typed(page.extract_text()) for page in reader.pages]
    title = str((about and about.title) or "")
    return _Document(pages, title, made and f"{made[2]}T120000Z", True, made[1] if made else "")


def _with_page_marks(body: bytes) -> bytes:
    """Word records where it last broke the pages, and other programs only the typed breaks."""
    mark = f"<w:t>{_PAGE_BREAK}</w:t>".encode()
    if _RENDERED_BREAK in body:
        return body.replace(_RENDERED_BREAK, mark)
    return _TYPED_BREAK.sub(mark, body)


def _word(file: File) -> _Document:
    import mammoth

    marked, properties = io.BytesIO(), b""
    with zipfile.ZipFile(io.BytesIO(file.content())) as given, zipfile.ZipFile(marked, "w") as copy:
        file.budget.check(sum(member.file_size for member in given.infolist()))
        for member in (name for name in given.namelist() if name.endswith((".xml", ".rels"))):
            content = given.read(member)
            copy.writestr(
                member, _with_page_marks(content) if "word/document" in member else content
            )
            properties = content if member == "docProps/core.xml" else properties
    html = mammoth.convert_to_html(marked, convert_image=lambda _: []).value
    about = {tag.name: tag.get_text() for tag in parsed(properties).find_all(True)}
    pages = text_of_html(html, links=False).split(_PAGE_BREAK)
    return _Document(
        pages, about.get("dc:title", ""), about.get("dcterms:modified"), len(pages) > 1
    )


Kind = tuple[str, Callable[[File], _Document]]
TITLES = ("plain text", "HTML", "PDF", "Word (.docx)")
_TEXT, _HTML, _PDF, _WORD = zip(TITLES, (_text, _html, _pdf, _word), strict=True)
_BY_SUFFIX: dict[str, Kind] = {
    **dict.fromkeys((".txt", ".text", ".rst", ".org", ".md", ".markdown"), _TEXT),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _HTML),
    ".pdf": _PDF,
    ".docx": _WORD,
}


def kind_of(file: File, head: str) -> Kind | Skipped | None:
    kind = _PDF if head.startswith("%PDF-") else _BY_SUFFIX.get(file.path.suffix.lower())
    if kind is not _HTML:
        return kind
    if file.path.name in _EXPORT_PAGES and (len(file.path.parts) > 1 or "jsonData" in head):
        return Skipped("a page that only presents the rest of an export")
    if takeout_page.product(file, head) is not None or '<div class="page_wrap">' in head:
        return Skipped("a page of an export that holds no conversation")
    return kind


def _date(written: object) -> datetime | None:
    try:
        at = datetime.fromisoformat(str(written))
    except ValueError:
        return None
    return at if at.tzinfo and 1980 < at.year < 2200 else None


def opening(file: File, kind: Kind) -> Opening:
    try:
        document = kind[1](file)
    except Exception:  # noqa: BLE001 - `read` reports the damage.
        return Opening("")
    return Opening(" ".join(document.pages), document.made)


def read(file: File, kind: Kind, place: str, folder: str) -> Iterator[Item]:
    """Yield the passages. They have the role `tool`, since nobody said them."""
    try:
        document = kind[1](file)
    except Exception as error:  # noqa: BLE001 - The libraries raise anything on a damaged file.
        yield Skipped(_UNREADABLE, str(error)[:200] or type(error).__name__)
        return
    title = " ".join(document.title.split())
    if not title or _PLACEHOLDER_TITLE.fullmatch(title):
        title = PurePosixPath(UPLOAD.sub("", file.path.name)).stem or file.path.stem
    title = title[:_TITLE_CHARACTERS]
    tags = DOCUMENT + PASTED if UPLOAD.match(file.path.name) else DOCUMENT
    whole = {"title": title, "file": place, FOLDER: folder}
    whole |= {MADE: document.made} if document.made else {}
    edition, at = Edition(None), _date(document.written)
    for number, page in enumerate(document.pages, 1):
        passages = list(cut(page.replace("\0", ""), PASSAGE_CHARACTERS, PASSAGE_BREAKS))
        if not passages and (kind is _PDF or len(document.pages) == 1):
            yield _SCANNED if kind is _PDF else Skipped("an empty document")
        about = whole | ({"page": number} if document.is_paged else {})
        label = f"{title}, page {number}" if document.is_paged else title
        for part, passage in enumerate(passages, 1):
            yield ImportedTurn(
                THREAD + place,
                "tool",
                f"{label}\n\n{passage}",
                id=f"{number}.{part}",
                at=at,
                title=title,
                tags=tags,
                metadata=about,
                edition=edition,
            )
