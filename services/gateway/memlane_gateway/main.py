"""Wires the gateway."""

from memlane import worker
from memlane.address import Address
from memlane.keys import Keys
from memlane.service import Handlers
from memlane.worker import Worker
from memlane_gateway import app, events, overview, server, sessions
from memlane_gateway.gate import Gate
from memlane_gateway.settings import GatewaySettings, listed


async def wire(gateway: Worker[GatewaySettings]) -> Handlers:
    settings, log, address = gateway.settings, gateway.log, Address.load(gateway.home)
    keys = await Keys.open(gateway.connection, settings.stream_replicas)
    # A browser sends a host's cookies to all its ports, and homes run side by side.
    gate = Gate(keys, gateway.client(), settings.http_requests_per_minute, f"memlane_{log.id}")
    routers = [
        events.routes(gate, log),
        overview.routes(gate, log),
        sessions.routes(gate),
    ]
    hosts = [address.http_host, *listed(settings.http_allowed_hosts)]
    origins = [origin.rstrip("/") for origin in listed(settings.http_allowed_origins)]
    listening = server.listen(address.http_host, address.port(gateway.home))
    gateway.spawn(server.serve(app.build(gate, routers, hosts, origins), listening))
    return {}


def main() -> None:
    worker.run("gateway", GatewaySettings, wire)
