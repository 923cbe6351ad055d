"""Checks that need outside programs: Lance on an S3 server, and compose.yaml.

Needs `weed` and `docker-compose` on PATH. conda-forge has both: seaweedfs, docker-compose.
"""

import asyncio
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from pyarrow import fs

from bench.support import Results
from memlane_schemas import subjects
from tests.support.chaos import SPACES
from tests.support.cluster import free_ports, wait_for_port
from tests.support.remains import assert_equal_to_replay, holding
from tests.support.replicas import extra_worker, spread_over
from tests.support.stack import CORE, Stack, eventually
from tests.support.turns import texts, turns

_PARTS = ("master", "volume", "filer", "s3")


@contextmanager
def s3_server(folder):
    """On loopback alone. Sets the variables by which workers find it."""
    folder.mkdir()
    key, secret, ports = secrets.token_hex(8), secrets.token_hex(16), iter(free_ports(8))
    identity = {"name": "memlane", "credentials": [{"accessKey": key, "secretKey": secret}]}
    (users := folder / "s3.json").write_text(
        json.dumps({"identities": [identity | {"actions": ["Admin", "Read", "Write", "List"]}]})
    )
    chosen = {f"{part}.port{kind}": next(ports) for part in _PARTS for kind in ("", ".grpc")}
    command = [
        *"weed server -s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false".split(),
        *"-s3.port.iceberg=0 -master.volumeSizeLimitMB=64 -volume.max=32".split(),
        *(f"-{name}={port}" for name, port in chosen.items()),
        f"-dir={folder}",
        f"-s3.config={users}",
    ]
    os.environ.update(
        AWS_ENDPOINT=f"http://127.0.0.1:{chosen['s3.port']}",
        AWS_ACCESS_KEY_ID=key,
        AWS_SECRET_ACCESS_KEY=secret,
        AWS_REGION="us-east-1",
        AWS_ALLOW_HTTP="true",
        AWS_EC2_METADATA_DISABLED="true",
    )
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for_port(chosen["s3.port"], 120)
            files = fs.S3FileSystem(
                endpoint_override=os.environ["AWS_ENDPOINT"],
                region="us-east-1",
                allow_bucket_creation=True,
            )
            files.create_dir("memlane")
            yield files
        finally:
            server.kill()


def objects_holding(files, planted):
    found = []
    for each in files.get_file_info(fs.FileSelector("memlane", recursive=True)):
        with suppress(OSError):
            if each.is_file and planted.encode() in files.open_input_stream(each.path).read():
                found.append(each.path)
    return found


async def on_s3(folder, files):
    shared = {"shards": 2, "lance_uri": "s3://memlane/tables"}
    with Stack(folder / "here", CORE, **shared) as here:
        there = Stack(folder / "there", nats_url=here.url, **shared)
        async with await here.connect(subjects.ALL) as every:
            clients = [every.using(space) for space in SPACES]
            with extra_worker(there, "ingest"), extra_worker(there, "recall"):
                await spread_over(every, 2, replicas=2)
                for client in clients:
                    await client.record("t", turns("My bicycle has a flat tyre.", "zqsecret"))
                await eventually(lambda: len(objects_holding(files, "zqsecret")) >= len(SPACES))
                assert (await here.settled()).hot_turns == 2 * len(SPACES)
                old = (
                    f"{objects_holding(files, 'zqsecret')[0].split('/lance/')[0]}/lance/vectors-old"
                )
                with files.open_output_stream(f"{old}/{SPACES[0]}.lance/data/1") as stream:
                    stream.write(b"zqsecret")
                for client in clients:
                    found = await client.recall("cycling puncture", wait=20)
                    assert found.complete and texts(found)[0] == "My bicycle has a flat tyre."
                    assert len((await every.sql("FROM turns WHERE id = '1'")).rows) == len(SPACES)
                    await client.erase(thread="t", turn="2")
                assert objects_holding(files, "zqsecret") == []
                await eventually(lambda: not holding(folder / "there", "zqsecret"))
                await assert_equal_to_replay(every)
        assert holding(folder / "here", "zqsecret") == []
        assert not list(folder.glob("*here/projections/*/lance"))
        assert "will retry" not in here.diagnostics(), here.diagnostics()


def main():
    if missing := [name for name in ("weed", "docker-compose") if not shutil.which(name)]:
        sys.exit(f"Not on PATH: {', '.join(missing)}\n\n{__doc__}")
    results, compose = Results(), Path(__file__).parents[2] / "compose.yaml"
    config = subprocess.check_output(
        ["docker-compose", "-f", compose, "--profile=*", "config", "--format=json"]
    )
    results.add("docker compose config", f"valid, {len(json.loads(config)['services'])} services")
    with tempfile.TemporaryDirectory() as folder, s3_server(Path(folder) / "s3") as files:
        asyncio.run(on_s3(Path(folder), files))
    results.add("Two homes on one S3 bucket: recall, sql, erase, rebuild", "all passed")


if __name__ == "__main__":
    main()
