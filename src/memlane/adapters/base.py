"""What every adapter does: recall before the model is called, and record once it has answered."""

from collections.abc import Callable
from typing import Any

from memlane import marker
from memlane.client import Memlane
from memlane.sync import SyncMemlane
from memlane_schemas import limits

Client = Memlane | SyncMemlane
ClientSource = Client | Callable[[Any], Client]
"""A client, or a function that picks one for each run, as in `lambda run: m.for_user(...)`."""


class ChatMemory:
    def __init__(self, source: ClientSource, options: dict[str, Any]) -> None:
        """`options` are fields of `context`, such as `budget`, `also` and `filter`."""
        self._source, self._options = source, options

    def _client(self, run: object) -> Memlane:
        client = self._source(run) if callable(self._source) else self._source
        return client.aio if isinstance(client, SyncMemlane) else client

    async def recall(self, run: object, question: str) -> str:
        """Return the text to put at the end of the user's message, where it spoils no cache."""
        query = marker.strip(question)[: limits.QUERY_CHARACTERS // 2]
        return (await self._client(run).context(query, **self._options)).text

    async def record(self, run: object, thread: str | None, question: str, answer: object) -> None:
        """An answer that is not text, such as a structured output, is left out."""
        said = {"user": question, "assistant": answer if isinstance(answer, str) else ""}
        messages = [{"role": role, "content": text} for role, text in said.items()]
        await self._client(run).add(messages, thread, project=self._options.get("project"))
