"""A tour on a fictional history: the real stack, in a temporary home."""

import asyncio
import os
import tempfile
import time
from pathlib import Path

from memlane import Memlane, MemlaneError
from memlane.home import Home
from memlane_cli import status
from memlane_cli.render import hits, output
from memlane_cli.stack import control
from memlane_core.transfer.importing.run import import_path

SAMPLE = Path(__file__).with_name("history.jsonl")
BUDGET_BY_REQUEST = {"Which running shoes should I buy?": 150, "Suggest a dinner for tonight": 300}
QUESTIONS = (
    "Which food is dangerous for me?",
    "What did you recommend for sleeping at altitude?",
    "ERR_TLS_CERT_ALTNAME_INVALID",
)
QUERY = """SELECT title, turns, started_at::DATE AS started FROM threads ORDER BY started_at"""


def _step(text: str) -> None:
    print(f"\n== {text}\n", flush=True)


async def _show(memlane: Memlane) -> None:
    running = (await status.gather(memlane)).workers
    print(", ".join(f"{worker.name} (pid {worker.pid})" for worker in running))

    _step("Publishing a fictional history to the log")
    await import_path(memlane, SAMPLE)
    await memlane.recall(QUESTIONS[0], wait=25)
    print(f"{(await memlane.status()).turns} turns are on disk and indexed.")

    _step("memlane profile")
    hits.describe_profile(await memlane.profile())

    for request, budget in BUDGET_BY_REQUEST.items():
        _step(f'memlane context "{request}" --budget {budget}')
        hits.describe_context(await memlane.context(request, budget=budget))

    for question in QUESTIONS:
        started = time.perf_counter()
        found = await memlane.recall(question, limit=2)
        _step(f'memlane recall "{question}"  ({(time.perf_counter() - started) * 1000:.0f} ms)')
        hits.describe(found)

    _step(f'memlane sql "{QUERY}"')
    answer = await memlane.sql(QUERY)
    output.rows(answer.columns, answer.rows)

    _step("memlane rebuild")
    everything = "FROM turns ORDER BY ALL"
    before = await memlane.sql(everything)
    rebuilt = await memlane.rebuild()
    if (await memlane.sql(everything)).rows != before.rows:
        raise MemlaneError("The replayed tables differ from the original ones.")
    print(f"Replayed {rebuilt.turns} turns from the log into new tables, which match the old.")


async def _tour(home: Home) -> None:
    _step("Starting nats-server and the workers")
    await control.up(home)
    async with await Memlane.connect() as memlane:
        await _show(memlane)
    print("\nFor a memory of your own: memlane up --detach")


def tour() -> None:
    with tempfile.TemporaryDirectory(prefix="memlane-demo-") as folder:
        # The owner's settings could send the sample to their own server or model.
        for name in [name for name in os.environ if name.startswith("MEMLANE_")]:
            if not name.startswith("MEMLANE_EMBEDDER"):
                del os.environ[name]
        os.environ["MEMLANE_HOME"] = folder
        home = Home.from_environment()
        try:
            asyncio.run(_tour(home))
        finally:
            control.down(home)
