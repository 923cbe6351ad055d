"""Wires the gateway."""

from memlane_core.config.address import Address, http_url
from memlane_core.config.settings import split_list
from memlane_core.runtime import worker
from memlane_core.runtime.worker import Worker
from memlane_core.transport.keys import Keys
from memlane_core.transport.service import Handlers
from memlane_gateway import (
    app,
    events,
    hooks,
    idle_restart,
    operations,
    overview,
    server,
    sessions,
    tasks,
)
from memlane_gateway.auth import Authenticator
from memlane_gateway.mcp import Mcp
from memlane_gateway.proxy import routes as proxy
from memlane_gateway.proxy.memory import ProxyMemory
from memlane_gateway.proxy.responses import RecentResponses
from memlane_gateway.proxy.threads import ThreadMatcher
from memlane_gateway.proxy.upstream import Upstream
from memlane_gateway.settings import GatewaySettings
from memlane_gateway.web import keys as key_routes
from memlane_gateway.web import shell, upload


async def wire(gateway: Worker[GatewaySettings]) -> Handlers:
    settings, log, address = gateway.settings, gateway.log, Address.load(gateway.home)
    keys = await Keys.open(gateway.connection, settings.stream_replicas)
    # A browser sends a host's cookies to all its ports, and homes run side by side.
    auth = Authenticator(
        keys, gateway.client(), settings.http_requests_per_minute, f"memlane_{log.id}"
    )
    await keys.on_change(auth.forget)
    matcher = await ThreadMatcher.open(gateway.connection, settings.stream_replicas)
    memory, mcp = ProxyMemory(matcher, gateway.home, settings), Mcp(auth)
    upstream, responses = Upstream(settings), RecentResponses()
    gateway.spawn(responses.forget_erased(log))
    upload.clear_abandoned(gateway.home)
    running = tasks.Tasks(log)
    routers = [
        events.routes(auth, log, running),
        tasks.routes(auth, running),
        key_routes.routes(auth),
        overview.routes(auth, log),
        sessions.routes(auth),
        proxy.routes(auth, upstream, memory, responses, settings.proxy_redact),
        mcp.routes(),
        upload.routes(auth, gateway.home, running),
        # This comes after the others, since it matches any name in a space.
        operations.routes(auth, running),
        shell.page,
    ]
    hosts = [address.http_host, *split_list(settings.http_allowed_hosts)]
    origins = [origin.rstrip("/") for origin in split_list(settings.http_allowed_origins)]
    port = address.port(gateway.home)
    listening = idle_restart.inherited_socket() or server.listen(address.http_host, port)
    http = server.create(app.build(routers, hosts, origins))
    gateway.spawn(http.serve([listening]))
    if seconds := settings.model_idle_seconds:

        def is_idle(span: float) -> bool:
            return running.is_empty and upstream.is_idle(span)  # A restart would lose the tasks.

        gateway.spawn(
            idle_restart.restart_when_idle(is_idle, seconds, http.server_state, listening)
        )
    gateway.spawn(mcp.run())
    gateway.spawn(hooks.deliver_spool(gateway.home, gateway.client()))
    gateway.spawn(hooks.erase_taken_back(gateway.home, gateway.client()))
    await hooks.leave_key(gateway.home, keys, http_url(gateway.home))
    return {}


def main() -> None:
    worker.run("gateway", GatewaySettings, wire)
