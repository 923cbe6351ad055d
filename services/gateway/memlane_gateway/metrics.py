"""Prometheus metrics: this replica's requests, and the state of the whole stack."""

import asyncio
import time
from collections import Counter as Tally
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from memlane.client import Memlane
from memlane.errors import MemlaneError
from memlane_core.transport.discovery import live_workers
from memlane_schemas.base import Model

_BUCKETS = (0.001, 0.002, 0.004, 0.008, 0.015, 0.03, 0.06, 0.125, 0.25, 0.5, 1, 2.5, 10, 60)
_SCRAPE_SECONDS = 5
_own = CollectorRegistry()
_seconds = Histogram(
    "memlane_request_seconds", "Time to answer.", ["operation"], buckets=_BUCKETS, registry=_own
)
_failures = Counter(
    "memlane_request_failures", "Requests that failed.", ["operation", "code"], registry=_own
)


@contextmanager
def timed(operation: str) -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    except Exception as error:
        code = error.code if isinstance(error, MemlaneError) else 500
        _failures.labels(operation, code).inc()
        raise
    finally:
        _seconds.labels(operation).observe(time.perf_counter() - started)


async def _figures(asking: Awaitable[Model]) -> dict[str, tuple[str, int]]:
    """Return each count in a reply with its meaning.

    If there is no reply, nothing is reported as 0.
    """
    try:
        async with asyncio.timeout(_SCRAPE_SECONDS):
            reply = await asking
    except (MemlaneError, TimeoutError):
        return {}
    return {
        name: (field.description or name.replace("_", " ").capitalize(), value)
        for name, field in type(reply).model_fields.items()
        if isinstance(value := getattr(reply, name), int)
    }


async def scrape(memlane: Memlane) -> bytes:
    """Collect the metrics, with a client that reaches every space."""
    registry, memlane.worker_timeout = CollectorRegistry(), 0
    stored, slept = await asyncio.gather(
        _figures(memlane.status()), _figures(memlane.sleep_status())
    )
    figures = stored | slept | {"up": ("Whether ingest gave its status.", bool(stored))}
    for name, (meaning, value) in figures.items():
        Gauge(f"memlane_{name}", meaning, registry=registry).set(value)
    workers = Gauge("memlane_workers", "Replicas that answer.", ["worker"], registry=registry)
    if memlane.connection.is_connected:
        for name, count in Tally(
            each.name for each in await live_workers(memlane.connection)
        ).items():
            workers.labels(name).set(count)
    return generate_latest(_own) + generate_latest(registry)
