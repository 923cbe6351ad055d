"""Asks ingest which turns it has, in as many requests as it takes."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, compress

from memlane import Memlane
from memlane.requests import Interrupted
from memlane_core.transfer.importing.items import DOCUMENT
from memlane_core.transfer.importing.reconcile import Offer
from memlane_schemas.storage.backup import Candidates, Novelty, Sifted, StoredThread, StoredTurn

# With this much, a request fits the 1 MiB that any server allows.
REQUEST_BYTES = 500_000
_BYTES_BESIDE_A_NAME = 100

Run = Sequence[Offer]
"""Offers for one thread, all from the same edition if they have one."""


def name_bytes(*names: str | None) -> int:
    return sum(len(name.encode()) + _BYTES_BESIDE_A_NAME for name in names if name)


def _candidates(run: Run) -> Candidates:
    said, edition = run[0].said, run[0].said.edition
    places = tuple(accumulate((len(offer.names) for offer in run[:-1]), initial=0))
    is_typed = (offer.said.role == "user" and not offer.said.attached for offer in run)
    is_answer = (offer.said.role == "assistant" and not offer.said.attached for offer in run)
    return Candidates(
        thread=said.thread,
        turns=tuple(each for offer in run for each in offer.names),
        parent=said.parent,
        copies=said.original is not None,
        own=() if DOCUMENT[0] in said.tags else places,
        prompts=tuple(compress(places, is_typed)),
        answers=tuple(compress(places, is_answer)),
        dated=edition is not None,
        whole=edition is not None and edition.whole,
        by_time=said.marked_edited is not None,
    )


def _requests(runs: Sequence[Run]) -> Iterator[dict[int, Run]]:
    """Yield what each request takes of each run. Only a run that fills a request is cut."""
    request: dict[int, Run] = {}
    used = 0
    for number, run in enumerate(runs):
        heading, start = name_bytes(run[0].said.thread, run[0].said.parent), 0
        if request and used + heading + sum(offer.size for offer in run) > REQUEST_BYTES:
            yield request
            request, used = {}, 0
        used += heading
        for place, offer in enumerate(run):
            if used + offer.size > REQUEST_BYTES and place > start:
                yield {number: run[start:place]}
                used, start = heading, place
            used += offer.size
        request[number] = run[start:]
    yield request


async def _ask(memlane: Memlane, *threads: Candidates) -> Sifted:
    try:
        return await memlane.sift_turns(threads)
    except Interrupted:  # A worker that dies loses the requests that it had taken.
        return await memlane.sift_turns(threads)


async def _differing(memlane: Memlane, run: Run) -> StoredThread:
    """Page through the whole thread, and keep the turns whose present text is not offered."""
    turns: list[StoredTurn] = []
    asked = Candidates(thread=run[0].said.thread, turns=(), dated=True, whole=True)
    while True:
        [page] = (await _ask(memlane, asked)).stored
        turns += page.differing
        if not page.more:
            break
        asked = asked.model_copy(update={"after": turns[-1].id})
    offered = {name[:2] for offer in run for name in offer.names}
    differing = tuple(turn for turn in turns if (turn.id, turn.text_hash) not in offered)
    return StoredThread(revision=page.revision, differing=differing)


async def sift(
    memlane: Memlane, runs: Sequence[Run]
) -> list[tuple[Iterator[Novelty], StoredThread]]:
    """For each run, tell what is new under each name, and how the stored thread differs."""
    replies: list[list[tuple[tuple[Novelty, ...], StoredThread]]] = [[] for _ in runs]
    for request in _requests(runs):
        sifted = await _ask(memlane, *map(_candidates, request.values()))
        for number, answers, held in zip(request, sifted.threads, sifted.stored, strict=True):
            replies[number].append((answers, held))
    found: list[tuple[Iterator[Novelty], StoredThread]] = []
    for run, parts in zip(runs, replies, strict=True):
        novelties, stored = zip(*parts, strict=True)
        is_partial = any(each.more or (each.differing and len(parts) > 1) for each in stored)
        found.append(
            (chain(*novelties), await _differing(memlane, run) if is_partial else stored[0])
        )
    return found
