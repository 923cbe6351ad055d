"""How long each view of the page takes to appear, in headless Chromium: ./run bench web"""

import argparse
import asyncio
import random
from urllib.parse import urlencode

from bench.support import Results, fill, fresh_stack, percentile, spread
from tests.support.browser import Site, chromium
from tests.support.histories import sentence

TARGET = "< 300 ms"
# Resolves on the first frame after every part of the view has loaded.
_UNTIL_SHOWN = """(view) => new Promise((resolve, reject) => {
    const check = () => {
        const main = document.querySelector(`main[data-view="${view}"]`);
        if (!main || main.querySelector('[aria-busy="true"]')) return;
        watch.disconnect();
        const failure = main.querySelector("[role=alert]");
        if (failure) reject(new Error(failure.textContent));
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    };
    const watch = new MutationObserver(check);
    watch.observe(document, { subtree: true, attributes: true });
})"""
_SWITCH = f"""async ([view, address]) => {{
    const [started, shown] = [performance.now(), ({_UNTIL_SHOWN})(view)];
    location.hash = address;
    return (await shown) - started;
}}"""


async def load(stack, turns, memories):
    """Returns the id of a memory."""
    chance, places = random.Random(1), asyncio.Semaphore(8)
    async with await stack.connect() as memlane:
        await fill(memlane, turns, distinct=2000)
        await stack.settled(seconds=1800)
        names = [f"Entity {number}" for number in range(memories // 40 + 1)]
        entities = [(await memlane.remember(name, kind="project")).id for name in names]

        async def store(number):
            labels = {"tags": [f"tag-{number % 30}"], "project": f"project-{number % 12}"}
            source = {"thread": "thread-0", "id": "0"}
            async with places:
                made = await memlane.remember(sentence(chance, 12), sources=[source], **labels)
                await memlane.link(made.id, entities[int(len(entities) * chance.random() ** 2)])
            return made.id

        ids = await asyncio.gather(*map(store, range(memories)))
        for _ in range(20):
            await memlane.edit_block("human", text=sentence(chance, 10))
        await memlane.configure(policy="review")
        for _ in range(100):
            await memlane.using(role="agent").remember(sentence(chance, 12))
        await stack.settled(seconds=1800)
        await memlane.recall("garden", wait=25)
    return ids[0]


def views(chance, memory):
    """Each with something open, as far as it has anything to open."""
    return {
        "about": {},
        "context": {"q": sentence(chance, 8)},
        "search": {"q": sentence(chance, 5), "thread": "thread-0", "turn": "20"},
        "memories": {"memory": memory},
        "review": {},
        "graph": {},
        "blocks": {"block": "human"},
        "threads": {"thread": "thread-0"},
        "chat": {"thread": "thread-0"},
        "activity": {},
        "sql": {},
        "import": {},
        "settings": {},
    }


def measure(browser, site, memory, rounds):
    """Each round has an empty cache: it loads the page, then goes through the views twice."""
    chance, loads, first, later = random.Random(2), [], {}, {}
    for _ in range(rounds):
        with browser.new_context() as context:
            site.sign_in(context)
            page = context.new_page()
            page.add_init_script(f"window.shown = ({_UNTIL_SHOWN})('about')")
            page.goto(site.url)
            loads.append(page.evaluate("shown"))
            page.evaluate(_SWITCH, ["import", "#/default/import"])
            for times in (first, later):
                for view, params in views(chance, memory).items():
                    page.wait_for_timeout(200)
                    address = f"#/default/{view}?{urlencode(params)}"
                    times.setdefault(view, []).append(page.evaluate(_SWITCH, [view, address]))
    return loads, first, later


def main(turns, memories, rounds):
    results = Results()
    with fresh_stack() as stack:
        memory = asyncio.run(load(stack, turns, memories))
        with chromium() as browser:
            loads, first, later = measure(browser, Site(stack), memory, rounds)
    results.add(f"Opening the page, empty cache, {turns:,} turns", spread(loads))
    for view in first:
        medians = (percentile(times[view], 0.5) for times in (first, later))
        slowest = max(first[view] + later[view])
        measured = "first visit {:.0f} ms, later {:.0f} ms, slowest {:.0f} ms".format(
            *medians, slowest
        )
        results.add(f"The {view} view, fully loaded", measured, TARGET)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--memories", type=int, default=3_000)
    parser.add_argument("--rounds", type=int, default=5)
    main(**vars(parser.parse_args()))
