"""The gateway gives litellm's memory back once the proxy is idle."""

import httpx

from tests.support.model_server import Say
from tests.support.stack import eventually


async def test_an_idle_proxy_frees_its_memory_and_refuses_no_connection(own_stack, model):
    model.answer = lambda _: Say("Hello.")
    stack = own_stack(("gateway",), model="openai/scripted", model_api_base=model.url)
    stack.set(model_idle_seconds=1)
    key = stack.up().run("key", "create", "--role", "agent").stdout.strip()
    [gateway], url = stack.processes("gateway"), stack.home.access().http_url

    # The gateway does not restart while a connection is open.
    with httpx.Client(headers={"Authorization": f"Bearer {key}"}, timeout=100) as client:
        assert client.get(f"{url}/v1/models").status_code == 200
        loaded = gateway.memory_info().rss
    await eventually(lambda: "restarting" in stack.diagnostics())

    assert httpx.get(f"{url}/health", timeout=100).status_code == 200
    assert stack.processes("gateway") == [gateway]
    assert gateway.memory_info().rss < loaded - (80 << 20)
    assert "exited" not in stack.diagnostics()
