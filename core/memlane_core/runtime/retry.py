"""The one way in which workers try something again."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

from memlane.errors import MemlaneError, Unavailable

Result = TypeVar("Result")


def log_failure(error: BaseException) -> None:
    """Log a failed attempt, with a traceback unless the error is one of Memlane's own."""
    import structlog  # Commands use `retry` too, and this import would slow them down.

    if isinstance(error, MemlaneError):
        structlog.get_logger().warning("will retry", reason=str(error))
    else:
        structlog.get_logger().error("will retry", exc_info=error)


async def retry(
    attempt: Callable[[], Awaitable[Result]],
    *,
    on: type[Exception] | tuple[type[Exception], ...] = Unavailable,
    pause: float = 1,
    longest_pause: float = 30,
    attempts: int | None = None,
    report: Callable[[BaseException], object] | None = log_failure,
) -> Result:
    """Call `attempt`, which must be safe to repeat, until it no longer raises one of `on`.

    The pause doubles up to `longest_pause`, and is longer if the error's `retry_after` asks for
    that. `report` is given each error that is followed by another attempt. Once `attempts` have
    failed, the last error is raised.
    """
    doubling = tenacity.wait_exponential(multiplier=pause, max=longest_pause)

    def wait(state: tenacity.RetryCallState) -> float:
        asked: float = getattr(state.outcome and state.outcome.exception(), "retry_after", 0)
        return max(doubling(state), min(asked, longest_pause))

    def before_sleep(state: tenacity.RetryCallState) -> None:
        if report and state.outcome and (error := state.outcome.exception()):
            report(error)

    async def call() -> Result:  # tenacity would not await what a lambda returns.
        return await attempt()

    return await tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(on),
        wait=wait,
        stop=tenacity.stop_after_attempt(attempts) if attempts else tenacity.stop_never,
        before_sleep=before_sleep,
        reraise=True,
    )(call)
