"""Has the model read batches, several at a time, and writes what it finds."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence

from memlane_consolidate.learn import material, prompts, reconciling
from memlane_consolidate.learn.applying import DraftWriter
from memlane_consolidate.learn.batches import Batch, Part
from memlane_consolidate.learn.model_client import ModelClient, ReplyTruncated
from memlane_consolidate.learn.operations import Extracted, Findings, check
from memlane_consolidate.learn.reconciling import Reconciled, Settled
from memlane_consolidate.space.history import TurnHistory
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.llm.errors import ModelError, ModelUnavailable, PromptTooLong
from memlane_schemas.sleep import TurnJudged
from memlane_schemas.turns import TurnRef

Finish = Callable[[Sequence[Part], ModelError | None], Awaitable[None]]
"""Is told of parts that have been read, or that the model has failed at for good."""
_LEAST_ROOM = 1 / 8


class BatchReader:
    def __init__(
        self, writer: MemoryWriter, history: TurnHistory, client: ModelClient, at_once: int
    ) -> None:
        self._writer, self._history, self._client = writer, history, client
        self._at_once = at_once

    async def _ask(self, shown: material.Material) -> Findings | ModelError:
        try:
            reply = await self._client.ask("extract", prompts.EXTRACT, shown.text, Extracted)
        except ModelError as error:
            return error
        return check(reply, shown)

    async def _settle(self, findings: Sequence[Findings]) -> Settled:
        if not (drafts := reconciling.needs_reconciling(findings)):
            return Settled()
        shown = reconciling.material(drafts)
        reply = await self._client.ask("reconcile", prompts.RECONCILE, shown, Reconciled)
        return reconciling.reconcile(reply, drafts)

    async def _write(self, read: dict[Batch, Findings], settled: Settled) -> None:
        writer, findings = self._writer, read.values()
        judged = (await writer.refresh()).threads.judged
        await writer.record(
            *(
                TurnJudged(turn=TurnRef(thread=turn.thread, id=turn.id), verdict=verdict)
                for each in findings
                for turn, verdict in each.verdicts
                if judged.get(turn.key, "own") != verdict
            )
        )
        drafts = [d for each in findings for d in each.drafts if d not in settled.repeats]
        drafts += settled.remainders
        await DraftWriter(writer).write(drafts, [end for each in findings for end in each.endings])
        writer.tally["skipped"] += len(settled.repeats)
        writer.tally["dropped"] += sum(each.dropped for each in findings)
        writer.tally["read"] += sum(len(each.verdicts) for each in findings)

    def _smaller(self, batch: Batch, error: ModelError) -> list[Batch]:
        """Divide a batch that failed, to find the thread that is to blame or a size that fits."""
        if isinstance(error, PromptTooLong) and batch.room > _LEAST_ROOM:
            return batch.halves(batch.room / 2)
        divisible = len(batch.parts) > 1 or isinstance(error, PromptTooLong | ReplyTruncated)
        return halves if divisible and len(halves := batch.halves(batch.room)) > 1 else []

    async def _round(self, batches: list[Batch], finish: Finish, *, alone: bool) -> list[Batch]:
        """Read these side by side, and return the batches that are to be read next."""
        await self._writer.refresh()
        shown = [
            await material.gather(self._writer, self._history, b, alone=alone) for b in batches
        ]
        answers = dict(zip(batches, await asyncio.gather(*map(self._ask, shown)), strict=True))
        read: dict[Batch, Findings] = {}
        again: list[Batch] = []
        halt = next((a for a in answers.values() if isinstance(a, ModelUnavailable)), None)
        failed: list[tuple[Batch, ModelError]] = []
        for batch, answer in answers.items():
            # A thread's bookmark must not pass a part that is still to be read.
            waits = any(batch.threads & other.threads for other in again)
            waits |= any(batch.threads & other.threads for other, _ in failed)
            if waits or isinstance(answer, ModelUnavailable):
                again.append(batch)
            elif isinstance(answer, Findings):
                read[batch] = answer
            elif smaller := self._smaller(batch, answer):
                again += smaller
            else:
                failed.append((batch, answer))
        try:
            settled = await self._settle(list(read.values()))
        except ModelError:
            # Unsettled batches would leave old facts standing, so the rest are read one by one.
            first = next(iter(read))
            read, settled, self._at_once = {first: read[first]}, Settled(), 1
            again, failed = [batch for batch in batches if batch is not first], []
        await self._write(read, settled)
        await finish([part for batch in read for part in batch.parts], None)
        for batch, error in failed:
            await finish(batch.parts, error)
        if halt and len(batches) == 1:
            raise halt
        if halt:  # The cap or the provider's limit may still allow one call at a time.
            self._at_once = 1
        return again

    async def read(self, batches: Sequence[Batch], finish: Finish, step: str) -> None:
        waiting, total = deque(batches), sum(len(batch.lines) for batch in batches)
        while waiting:
            left = sum(len(batch.lines) for batch in waiting)
            self._writer.progress(step, max(total - left, 0), total)
            taken = [waiting.popleft() for _ in range(min(self._at_once, len(waiting)))]
            waiting.extendleft(reversed(await self._round(taken, finish, alone=len(batches) == 1)))
