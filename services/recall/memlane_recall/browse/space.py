"""Reading a space's blocks, proposals and settings."""

from memlane_core.base.times import NEVER
from memlane_core.domain.state.views import proposal_view
from memlane_recall.browse.paging import Listing
from memlane_recall.index.cache import LockedSpace
from memlane_recall.ranking.query import present
from memlane_schemas.blocks import BlockHistory, Blocks, GetBlockHistory, ReadBlocks
from memlane_schemas.proposals import ListProposals, Proposals
from memlane_schemas.spaces import DescribeSpace, SpaceView


def read_blocks(reading: LockedSpace, asked: ReadBlocks, room: int) -> Blocks:
    blocks = reading.space.state.blocks
    chosen = [blocks.current(asked.name)] if asked.name else blocks.all()
    return Blocks(blocks=tuple(chosen), position=reading.position)


def block_history(reading: LockedSpace, asked: GetBlockHistory, room: int) -> BlockHistory:
    every = list(reading.space.state.blocks.versions.get(asked.name, {}).values())
    listing = Listing(every, lambda block: (block.version,), lambda block: block.name)
    versions, cursor = listing.page(lambda block: block, asked, room)
    return BlockHistory(versions=versions, next=cursor, total=len(every), position=reading.position)


def list_proposals(reading: LockedSpace, asked: ListProposals, room: int) -> Proposals:
    state = reading.space.state
    among = state.proposals.pending if asked.status == "pending" else state.proposals.entries
    entries = [
        proposal
        for proposal in among.values()
        if asked.status in ("all", proposal.status)
        and (asked.id is None or asked.id in (proposal.opened.id, proposal.opened.group))
    ]
    listing = Listing(entries, lambda each: (each.stamp.position,), lambda each: each.opened.id)
    proposals, cursor = listing.page(
        lambda proposal: proposal_view(state, proposal), asked, room, descending=asked.latest_first
    )
    return Proposals(
        proposals=proposals, next=cursor, total=len(entries), position=reading.position
    )


def describe(reading: LockedSpace, asked: DescribeSpace, room: int) -> SpaceView:
    space = reading.space
    return SpaceView(
        **space.state.configuration.model_dump(exclude={"timezone"}),
        timezone=space.state.timezone,
        space=space.name,
        turns=int(space.turns.current().sum()),
        threads=len(space.turns.thread.names) - 1,
        memories=int(space.memories.holding(present(space), NEVER).sum()),
        pending=len(space.state.proposals.pending),
        position=reading.position,
    )
