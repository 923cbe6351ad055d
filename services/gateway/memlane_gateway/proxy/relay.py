"""Passing a model's answer to a client that may leave at any time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from memlane_gateway.proxy.transcript import Transcript
from memlane_gateway.proxy.upstream import UpstreamResponse

Keep = Callable[[], Awaitable[None]]


async def while_connected(
    request: Request, asking: Awaitable[UpstreamResponse]
) -> UpstreamResponse:
    """Stop the model when the client hangs up. The body must have been read."""
    answer, leaving = asyncio.ensure_future(asking), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answer, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise ClientDisconnect
        return answer.result()
    finally:
        answer.cancel()
        leaving.cancel()


class _Relayed(StreamingResponse):
    def __init__(
        self,
        answer: UpstreamResponse,
        chunks: AsyncIterator[bytes],
        transcript: Transcript,
        keep: Keep,
    ) -> None:
        unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__(self._follow(chunks), answer.status, {**answer.headers, **unbuffered})
        self._answer = answer
        self._keep = keep
        self._transcript = transcript
        self._keeping: asyncio.Future[None] | None = None

    async def _kept(self) -> None:
        self._keeping = self._keeping or asyncio.ensure_future(self._keep())
        await asyncio.shield(self._keeping)

    async def _follow(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        async for chunk in chunks:
            self._transcript.read_stream(chunk)
            if self._transcript.is_done:
                # The end waits for the log, so that the client's next request sees this one.
                before, gap, _ = chunk.rstrip().rpartition(b"\n\n")
                yield before + gap
                await self._kept()
                chunk = chunk[len(before + gap) :]
            yield chunk
        await self._kept()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await self._answer.close()
            await self._kept()


async def respond(answer: UpstreamResponse, transcript: Transcript, keep: Keep) -> Response:
    """`keep` is called once for an answer that began well, when it has ended or been cut off."""
    if not isinstance(answer.body, bytes):
        return _Relayed(answer, answer.body, transcript, keep)
    if answer.status == 200:
        transcript.read_whole(answer.body)
        await keep()
    return Response(answer.body, answer.status, answer.headers)
