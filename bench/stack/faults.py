"""The long fault run."""

import argparse
import asyncio
import shutil
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from bench.support import Results
from tests.support.chaos import WORKERS, Chaos
from tests.support.cluster import Cluster
from tests.support.model_server import ModelServer
from tests.support.remains import holding
from tests.support.stack import Stack

# At the tests' rate of writes, the time would go into ever larger erasures.
SLOWNESS = 5


async def run(chaos, kills, started):
    running = asyncio.create_task(chaos.run(kills, SLOWNESS))
    while not (await asyncio.wait([running], timeout=15))[0]:
        print(
            f"{time.monotonic() - started:4.0f} s: {chaos.counts['kills']} of {kills} kills, "
            f"{chaos.written} writes, {chaos.counts['erasures']} erasures",
            flush=True,
        )
    return running.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=25)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cluster", action="store_true", help="three servers, three copies")
    asked = parser.parse_args()
    folder, started = Path(tempfile.mkdtemp(prefix="memlane-faults-")), time.monotonic()
    print(f"Running in {folder}, which is kept if a check fails.", flush=True)
    with (
        Cluster(folder / "cluster") if asked.cluster else nullcontext() as cluster,
        ModelServer() as model,
    ):
        outside = {"nats_url": cluster.url, "stream_replicas": 3} if cluster else {}
        stack = Stack(
            folder / "home",
            (*WORKERS, "assistant"),
            shards=2,
            assistant_wake=False,
            **model.settings,
            **outside,
        )
        try:
            stack.up(**dict.fromkeys(WORKERS, 2))
            chaos = Chaos(stack, asked.seed, cluster, long_pauses=True, model=model)
            counts = asyncio.run(run(chaos, asked.kills, started))
            cpu = stack.cpu_seconds() + time.process_time()
        finally:
            stack.down()
    results = Results()
    for name, count in sorted(counts.items()):
        results.add(name.capitalize(), count)
    for name in ("record", "remember", "recall", "erase"):
        seconds, tries, faults = chaos.waits[name]
        results.add(f"Longest {name}", f"{seconds:.0f} s, in {tries} tries through {faults} faults")
    if cluster:
        left = holding(cluster.folder, " hid zq")
        in_raft = sum("_js_" in name for name in left)
        results.add("Servers' files with erased text", f"{len(left)}, {in_raft} of them Raft logs")
    results.add("CPU time of the workers and this program", f"{cpu:.0f} s")
    results.add("Checks", f"all passed, seed {asked.seed}, {time.monotonic() - started:.0f} s")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
