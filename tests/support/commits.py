"""Fills a space with memories by appending commits, which is many times quicker than `remember`."""

from memlane.publishing import append
from memlane_schemas import subjects
from memlane_schemas.events import ChangesCommitted, Commit
from memlane_schemas.memories import Memory, MemoryAsserted


async def commit_memories(memlane, texts, **fields):
    """In one commit. Each memory's id is the first word of its text."""
    memories = (Memory(id=text.split()[0], text=text, author="tests", **fields) for text in texts)
    changes = [MemoryAsserted(memory=memory) for memory in memories]
    data = Commit(author="tests", role="owner", changes=changes)
    event = ChangesCommitted(id="1", source="tests", data=data)
    return await append(memlane.connection, subjects.changes(memlane.space), event)
