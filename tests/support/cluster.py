"""Real nats-servers that Memlane does not run itself: one, or a cluster on loopback."""

import asyncio
import json
import random
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import nats
import psutil

from memlane_cli.stack import server_binary


def free_ports(count):
    """Below the range of outgoing connections, so that they stay free across a restart."""
    free = []
    for port in random.SystemRandom().sample(range(10_000, 20_000), 200):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            free.append(port)
    return free[:count]


def wait_for_port(port, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        assert time.monotonic() < deadline, f"nothing listens on {port}"
        time.sleep(0.05)


class Cluster:
    """Keywords go into each server's configuration."""

    def __init__(self, folder, size=3, **options):
        self.folder, self.size = Path(folder), size
        self.folder.mkdir(parents=True, exist_ok=True)
        ports = free_ports(2 * size)
        self.ports, routes = ports[:size], [f"127.0.0.1:{port}" for port in ports[size:]]
        self._running = {}
        for number, port in enumerate(self.ports):
            config = {
                "server_name": str(number),
                "listen": f"127.0.0.1:{port}",
                "jetstream": {"store_dir": f"{self.folder}/{number}", "sync_interval": "always"},
            }
            if size > 1:
                others = [f"nats://{route}" for route in routes]
                config["cluster"] = {"name": "tests", "listen": routes[number], "routes": others}
            (self.folder / f"{number}.conf").write_text(json.dumps(config | options, indent=1))

    @property
    def url(self):
        return ",".join(f"nats://127.0.0.1:{port}" for port in self.ports)

    def start(self):
        """Each server that is not running."""
        for number, port in enumerate(self.ports):
            if number not in self._running or self._running[number].poll() is not None:
                stem = self.folder / str(number)
                command = [server_binary.find(), "-c", f"{stem}.conf", "-l", f"{stem}.log"]
                self._running[number] = subprocess.Popen(command)
                wait_for_port(port)

    async def leader(self, connection):
        info = await connection.jsm(timeout=2).stream_info("MEMLANE")
        return psutil.Process(self._running[int(info.cluster.leader)].pid)

    async def _has_formed(self):
        """Tell whether a stream can be placed on every server, and written to through each."""
        connections = [await nats.connect(url) for url in self.url.split(",")]
        streams = [connection.jetstream(timeout=1) for connection in connections]
        try:
            for _ in range(20):
                with suppress(nats.errors.Error):
                    await streams[0].add_stream(name="trial", num_replicas=self.size)
                    for each in streams:
                        await each.publish("trial")
                    return await streams[0].delete_stream("trial")
                await asyncio.sleep(0.5)
            return False
        finally:
            for connection in connections:
                await connection.close()

    def __enter__(self):
        """About one new cluster of nats-server 2.10 in thirty never takes in its third server."""
        for _ in range(5):
            self.start()
            with ThreadPoolExecutor(1) as apart:  # The caller may be in an event loop.
                if self.size == 1 or apart.submit(asyncio.run, self._has_formed()).result():
                    return self
            self.__exit__()
            for number in range(self.size):
                shutil.rmtree(self.folder / str(number))
        raise AssertionError(f"The cluster does not form. Its logs are in {self.folder}.")

    def __exit__(self, *_):
        for process in self._running.values():
            process.kill()
            process.wait()
