"""Sleep in the test's own process, and a scripted reader of turns."""

import itertools
import json
import re

from memlane_consolidate.learn import prompts
from memlane_consolidate.run.request import RunRequest
from memlane_consolidate.run.steps import execute_run
from memlane_consolidate.settings import ConsolidateSettings

GARDEN = (
    "I planted six tomato seedlings in the garden this morning.",
    "The tomato plants in my garden need watering every evening.",
    "Slugs ate two of the tomato seedlings in the garden.",
    "My neighbour Ingrid gave me compost for the garden tomato bed.",
)
DATABASE = (
    "The Postgres database migration failed on the staging server.",
    "I asked Ingrid to add an index to the Postgres database.",
    "We rolled the Postgres database migration back after the outage.",
    "Next week Ingrid and I will retry the Postgres database migration.",
)
PURPOSES = {
    "extract": prompts.EXTRACT,
    "reconcile": prompts.RECONCILE,
    "insights": prompts.INSIGHTS,
    "summary": prompts.SUMMARY,
}


async def sleep_here(stack, owner, model=None, settings=None, **order):
    """What the worker's child process does, without the seconds that starting one takes."""
    given = {"model": None, "model_backoff": 0} | (model.settings if model else {})
    settings = ConsolidateSettings(**given | (settings or {}))
    return await execute_run(RunRequest(space=owner.space, **order), owner, settings, stack.home)


def purpose_of(request):
    instructions = request["messages"][0]["content"]
    return next(name for name, prompt in PURPOSES.items() if instructions.startswith(prompt))


def material_of(request):
    return request["messages"][1]["content"]


def numbered(material):
    return {int(n): text for n, text in re.findall(r"^\[(\d+)\] (.*)$", material, re.MULTILINE)}


def known(material):
    return dict(re.findall(r"^(m\d+) \(.*?\) (.*)$", material, re.MULTILINE))


class Reader:
    """Adds `facts[quote]` from any numbered turn that has the quote.

    In `replaces` and `conflicts`, a fact names other memories by a word of their text. Other
    purposes find nothing, unless a keyword gives a reply or a function of the material.
    """

    def __init__(self, facts=None, **replies):
        self.facts, self.replies = facts or {}, replies

    def __call__(self, request):
        purpose, material = purpose_of(request), material_of(request)
        reply = self.replies.get(purpose) or getattr(self, purpose)
        reply = reply(material) if callable(reply) else reply
        return json.dumps(reply) if isinstance(reply, dict) else reply

    def extract(self, material):
        added = [
            {"id": f"n{number}-{place}", "turn": number, "quote": quote} | fields
            for number, said in numbered(material).items()
            for place, (quote, fields) in enumerate(self.facts.items())
            if quote in said
        ]
        texts = known(material) | {each["id"]: each["text"] for each in added}
        for each, name in itertools.product(added, ("replaces", "conflicts")):
            words = each.get(name, ())
            each[name] = [label for label, text in texts.items() if any(w in text for w in words)]
        return {"add": added}

    def reconcile(self, material):
        texts = numbered(material)
        return {
            "replaced": [
                {"memory": old, "by": new}
                for fact in self.facts.values()
                for (old, old_text), (new, new_text) in itertools.combinations(texts.items(), 2)
                if fact["text"] in new_text and any(w in old_text for w in fact.get("replaces", ()))
            ]
        }

    def insights(self, material):
        return {"insights": []}

    def summary(self, material):
        return {"summary": material.splitlines()[-1]}


async def memories(memlane, *kinds, **asked):
    listed = (await memlane.list_memories(limit=1000, **asked)).memories
    return [memory for memory in listed if not kinds or memory.kind in kinds]


async def facts(memlane, **asked):
    return sorted(memory.text for memory in await memories(memlane, "fact", "preference", **asked))
