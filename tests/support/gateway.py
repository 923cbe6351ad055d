"""Reaching a stack's gateway."""

import json

import httpx

from memlane.errors import NotFound
from memlane_core.transport.keys import Keys


async def new_key(memlane, role, space, name=None):
    secret, _ = await (await Keys.open(memlane.connection)).create(role, space, name)
    return secret


def http(stack, key=None, **headers):
    return httpx.AsyncClient(
        base_url=stack.home.access().http_url,
        headers=headers | ({"Authorization": f"Bearer {key}"} if key else {}),
        timeout=120,
        trust_env=False,
        verify=False,  # plain HTTP, and loading certificates takes longer than most tests
    )


async def events(response):
    """Server-sent events, as (name, data)."""
    name = None
    async for line in response.aiter_lines():
        field, _, value = line.partition(": ")
        if field == "event":
            name = value
        elif field == "data":
            yield name, json.loads(value)
            name = None


async def said(memlane):
    """Return the space's threads, oldest first, each as its turns' texts."""
    threads = sorted((await memlane.list_threads()).threads, key=lambda each: each.started_at)
    try:
        read = [await memlane.read_thread(each.thread) for each in threads]
    except NotFound:  # A thread was erased after it had been listed.
        return await said(memlane)
    return [[turn.text for turn in thread.turns] for thread in read]
