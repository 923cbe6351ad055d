"""Tables of memories, links, blocks, proposals and settings."""

import pyarrow as pa

from memlane_core.base.hashing import digest
from memlane_core.domain.labels import metadata_json
from memlane_core.domain.state import State
from memlane_core.domain.state.links import LinkEnds
from memlane_core.domain.state.views import memory_view, proposal_view
from memlane_ingest.projection.tables.events import STAMP
from memlane_ingest.projection.tables.shapes import (
    FLAG,
    INTEGER,
    NUMBER,
    TEXT,
    TEXTS,
    TIME,
    MirroredTable,
    Row,
    View,
)

_SOURCES = pa.list_(pa.struct(dict.fromkeys(("type", "thread", "id", "url", "quote"), TEXT)))


def _memory(state: State, memory_id: str) -> Row:
    entry = state.memories.entries[memory_id]
    added = {"digest": entry.digest, "metadata": metadata_json(entry.memory.metadata)}
    return memory_view(state, entry).model_dump() | added


def _link(state: State, *key: str) -> Row | None:
    ends = LinkEnds(*key)
    if link_state := state.links.by_ends.get(ends):
        added = {"author": link_state.added.author, "position": link_state.added.position}
        use = {
            "weight": link_state.weight,
            "uses": link_state.uses,
            "refreshed_at": link_state.refreshed,
        }
        return ends._asdict() | added | use | {"recorded_at": link_state.added.at}
    return None


def _proposal(state: State, proposal_id: str) -> Row:
    proposal = state.proposals.entries[proposal_id]
    row = proposal_view(state, proposal).model_dump(exclude={"changes", "action"})
    if proposal.memory:
        row |= {"text": proposal.memory.text, "digest": digest(proposal.memory.text)}
    return row


MEMORIES = MirroredTable(
    "memories",
    "Every memory ever accepted, with its present standing.",
    {
        "id": (TEXT, "Unique in its space."),
        "kind": (TEXT, "fact, preference, decision, and so on."),
        "text": (TEXT, "What it says."),
        "rationale": (TEXT, "Why."),
        "status": (TEXT, "active, superseded, retracted or archived."),
        "project": (TEXT, "Its scope, as it was spelt; null is global."),
        "key": (TEXT, "Memories with one key and scope form a timeline."),
        "valid_from": (TIME, "When it became true; null if unknown."),
        "valid_to": (TIME, "When it stopped being true, as stated."),
        "holds_until": (TIME, "valid_to, or the start of what replaced it."),
        "in_force": (FLAG, "It holds between those times: it is not withdrawn or archived."),
        "supersedes": (TEXT, "The memory that it corrects."),
        "replaced_by": (TEXT, "Its correction, or the next on its timeline."),
        "author": (TEXT, "Which agent or person."),
        "sources": (_SOURCES, "The turns, memories and URLs that it rests on."),
        "tags": (TEXTS, "Free labels."),
        "metadata": (TEXT, "A JSON object, or null. Read a value with (metadata->>'name')."),
        "topics": (TEXTS, "What it is about."),
        "aliases": (TEXTS, "Other names of a person or project."),
        "rejected_options": (TEXTS, "Of a decision."),
        "cause": (TEXT, "Of an incident."),
        "fix": (TEXT, "Of an incident."),
        "steps": (TEXTS, "Of a runbook."),
        "importance": (NUMBER, "0 to 1."),
        "emotion": (NUMBER, "Emotional weight, 0 to 1."),
        "pinned": (FLAG, "It never fades."),
        "uses": (INTEGER, "How often it was reported as used."),
        "refreshed_at": (TIME, "When it was last recorded, used or restored."),
        **STAMP,
        "digest": (INTEGER, "The key of its vectors in Lance."),
    },
    ("id",),
    _memory,
)
LINKS = MirroredTable(
    "links",
    "Typed edges between memories.",
    {
        "source": (TEXT, "A memory's id."),
        "target": (TEXT, "A memory's id."),
        "relation": (TEXT, "Such as about or caused_by."),
        "weight": (NUMBER, "Its strength at refreshed_at, 0 to 1."),
        "uses": (INTEGER, "How often both ends were used together."),
        "refreshed_at": (TIME, "When it was added or last used."),
        "author": (TEXT, "Who added it."),
        **STAMP,
    },
    LinkEnds._fields,
    _link,
)
BLOCK_VERSIONS = MirroredTable(
    "block_versions",
    "Every version of every block.",
    {
        "name": (TEXT, "Such as persona or human."),
        "version": (INTEGER, "From 1."),
        "text": (TEXT, "The whole text of this version."),
        "limit": (INTEGER, "Its size limit in characters."),
        "author": (TEXT, "Who wrote it."),
        "recorded_at": STAMP["recorded_at"],
    },
    ("name", "version"),
    lambda state, name, version: state.blocks.versions[name][version].model_dump(),
)
PROPOSALS = MirroredTable(
    "proposals",
    "Changes and actions put to the owner.",
    {
        "id": (TEXT, "A proposed memory keeps this id once approved."),
        "status": (TEXT, "pending, approved or rejected."),
        "group": (TEXT, "Proposals of one group are reviewed together."),
        "author": (TEXT, "Who proposed it."),
        "description": (TEXTS, "What would change, in words."),
        "text": (TEXT, "The text of a proposed memory."),
        "reason": (TEXT, "The owner's reason."),
        "proposed_at": (TIME, "When it was proposed."),
        "decided_at": (TIME, "When the owner decided."),
        "digest": (INTEGER, "The key of that text's vectors in Lance."),
    },
    ("id",),
    _proposal,
)
SPACES = MirroredTable(
    "space_settings",
    "The settings of every space. They outlast its erasure.",
    {
        "policy": (TEXT, "auto or review."),
        "recall_turns": (FLAG, "Whether recall gives turns."),
        "hot_turns": (INTEGER, "How many turns keep their vectors."),
        "timezone": (TEXT, "For dates and schedules. Null means that the machine's applies."),
        "owner_name": (TEXT, "The speaker who is the owner in chats between people."),
        "shared": (FLAG, "Whether anyone may read it with `also`."),
        "retention_days": (INTEGER, "Older turns are erased. 0 is never; null is the default."),
    },
    (),
    lambda state: state.configuration.model_dump(),
)
TABLES = (MEMORIES, LINKS, BLOCK_VERSIONS, PROPOSALS, SPACES)
VIEWS = (
    View(
        "current_memories",
        "The memories that hold now.",
        """SELECT * FROM memories WHERE in_force
           AND coalesce(valid_from <= now(), true) AND coalesce(now() < holds_until, true)""",
    ),
    View(
        "blocks",
        "The latest version of each block.",
        """SELECT * FROM block_versions
           QUALIFY version = max(version) OVER (PARTITION BY space, name)""",
    ),
)
