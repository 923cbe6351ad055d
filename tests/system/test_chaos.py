"""The short fault run. bench/stack/faults.py has the long one."""

from tests.support.chaos import WORKERS, Chaos
from tests.support.cluster import Cluster


async def test_nothing_is_lost_doubled_or_mixed_up_when_processes_die(own_stack):
    stack = own_stack(WORKERS, shards=2).up(ingest=2, scheduler=2)

    counts = await Chaos(stack, seed=2).run(kills=4)

    assert counts["kills of ingest"] and counts["kills of nats-server"]


async def test_nor_when_a_cluster_loses_its_leader(own_stack, tmp_path):
    with Cluster(tmp_path / "cluster") as cluster:
        stack = own_stack(WORKERS, nats_url=cluster.url, stream_replicas=3).up()

        counts = await Chaos(stack, seed=1, cluster=cluster, victims=["nats-server"]).run(kills=1)

    assert counts["kills of leader"] == 1
