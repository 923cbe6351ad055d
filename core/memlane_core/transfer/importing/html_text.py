"""Turns HTML into text, with its headings, lists and tables written as Markdown."""

import logging
import re
import warnings
from collections.abc import Iterator

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from markdownify import MarkdownConverter

from memlane_schemas.unicode import well_formed

_UNSEEN = ["script", "style", "noscript", "template", "svg", "iframe", "head", "title"]
_BLANK_LINES = re.compile(r"[ \t]*+\n(?:[ \t]*+\n)++")
# It would print each guess at an encoding.
logging.getLogger("bs4").setLevel(logging.ERROR)


def parsed(html: str | bytes) -> BeautifulSoup:
    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        if isinstance(html, bytes):
            return BeautifulSoup(html, "html.parser")
        # The parser gives up on a malformed declaration, which a browser reads as a comment.
        return BeautifulSoup(well_formed(html).replace("<![", "<! ["), "html.parser")


def text_of_html(html: str | Tag, *, links: bool = True) -> str:
    page = parsed(html) if isinstance(html, str) else html
    for unseen in page.find_all(_UNSEEN):
        unseen.decompose()
    converter = MarkdownConverter(
        heading_style="ATX",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        wrap=True,  # With no width, this joins the lines of each paragraph's source.
        wrap_width=None,
        strip=["img"] if links else ["img", "a", "b", "strong", "i", "em"],
    )
    try:
        text = converter.convert_soup(page)
    except RecursionError:  # Tags that are never closed nest ever deeper.
        text = page.get_text("\n")
    return _BLANK_LINES.sub("\n\n", text.replace("  \n", "\n")).strip()


def cards(html: str, opening: str) -> Iterator[tuple[int, str]]:
    """Cut a generated page before each `opening`, and yield each piece with its line.

    One tree of a whole history would take many times its size in memory.
    """
    start, line, counted = html.find(opening), 1, 0
    while start >= 0:
        end = html.find(opening, start + 1)
        line, counted = line + html.count("\n", counted, start), start
        yield line, html[start:end] if end >= 0 else html[start:]
        start = end


def is_cut_off(html: str) -> bool:
    return "</html>" not in html[-200:].lower()
