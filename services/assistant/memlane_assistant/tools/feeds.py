"""Reading the RSS and Atom feeds that the owner listed."""

import asyncio
import html
import io
import re
from collections.abc import Sequence

from pydantic import Field

from memlane.redaction import redact
from memlane_assistant.tools import Tool, ToolFailed, typed
from memlane_schemas.base import Request

FEED_BYTES = 20 << 20
_SUMMARY_CHARACTERS = 400


class ReadFeed(Request):
    feed: int = Field(ge=1, description="Its number.")
    limit: int = Field(default=10, ge=1, le=30, description="How many entries.")


def _plain(markup: str) -> str:
    return " ".join(html.unescape(re.sub(r"<[^<>]*>", " ", markup)).split())[:_SUMMARY_CHARACTERS]


def entries(body: bytes, content_type: str, limit: int) -> str:
    import feedparser

    # The body is given as a stream, because feedparser would open bytes that name a file.
    feed = feedparser.parse(
        io.BytesIO(body), response_headers={"content-type": content_type}, sanitize_html=False
    )
    if not feed.get("version") and not feed.entries:
        raise ToolFailed("That address does not give an RSS or Atom feed.")
    latest = sorted(feed.entries, key=lambda e: e.get("published_parsed") or (), reverse=True)
    fields = ("title", "published", "link", "summary")
    told = ("\n".join(filter(None, (_plain(e.get(f, "")) for f in fields))) for e in latest[:limit])
    return "\n\n".join(told) or "The feed has no entries."


async def _fetch(address: str, limit: int) -> str:
    import httpx

    body = bytearray()
    try:
        async with (
            httpx.AsyncClient(follow_redirects=True, timeout=30) as client,
            client.stream("GET", address) as response,
        ):
            if not response.is_success:
                raise ToolFailed(f"The feed's server answered {response.status_code}.")
            async for piece in response.aiter_bytes():
                body += piece
                if len(body) > FEED_BYTES:
                    raise ToolFailed(f"Feeds are limited to {FEED_BYTES} bytes.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ToolFailed(f"The feed could not be fetched: {error!r}") from error
    kind = response.headers.get("content-type", "")
    return await asyncio.to_thread(entries, bytes(body), kind, limit)


def feed_tool(addresses: Sequence[str]) -> Tool:
    """The model picks a feed by number, so it can send nothing out in an address."""

    def address(asked: ReadFeed) -> str:
        if asked.feed > len(addresses):
            raise ToolFailed(f"feed: must be from 1 to {len(addresses)}")
        return addresses[asked.feed - 1]

    # A private feed's key is usually in its query.
    names = "; ".join(f"{n}: {redact(a.partition('?')[0])}" for n, a in enumerate(addresses, 1))
    about = f"Read the latest entries of one of the owner's feeds. {names}"
    return typed("read_feed", about, ReadFeed, lambda a: _fetch(address(a), a.limit), address)
