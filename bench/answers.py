"""Scores extraction and answers with a model that you name. It spends that model's tokens.

./run bench answers FILE.jsonl.gz --model MODEL [--api-base URL] [--judge MODEL]

Extraction is scored by the labels alone: how many evidence turns yielded a memory. Answers are
given from `context`, before and after a sleep, and scored by word overlap (F1) and by a judge.
"""

import argparse
import asyncio
import random
from collections import Counter
from functools import partial
from statistics import fmean

from bench.sleep import WORKERS, conversations, load
from bench.support import Results, fresh_stack
from memlane_consolidate.names import EXTRACTIVE
from memlane_core.llm.chat import LanguageModel
from memlane_core.llm.errors import ModelBusy
from memlane_core.llm.providers import Endpoint
from memlane_core.runtime.retry import retry
from memlane_core.text.terms import stems

ANSWER = "{context}\n\nAnswer from the above in a few words, or say that it is unknown.\n{question}"
JUDGE = """Question: {question}
Right answer: {right}
Given answer: {given}
Does the given answer say the same as the right one? Reply with yes or no."""


def f1(given, right):
    ours, theirs = Counter(stems(given)), Counter(stems(right))
    return 2 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)


async def ask(model, api_base, prompt):
    asked = [{"role": "user", "content": prompt}]
    call = partial(LanguageModel(Endpoint(model, api_base), 300).complete, asked, max_tokens=2000)
    return (await retry(call, on=ModelBusy, attempts=4, report=None)).text


async def answers(memlane, questions, now, options):
    """For each question: its F1, and whether the judge accepts it."""
    scores = []
    judge = (options.judge, None) if options.judge else (options.model, options.api_base)
    for question in questions:
        text, right = question["text"], str(question["answer"])
        context = await memlane.context(text, budget=options.budget, now=now, wait=25)
        prompt = ANSWER.format(context=context.text, question=text)
        given = await ask(options.model, options.api_base, prompt)
        verdict = await ask(*judge, JUDGE.format(question=text, right=right, given=given))
        scores.append((f1(given, right), verdict.strip().lower().startswith("yes")))
    return scores


async def extraction(memlane, conversation):
    slept = await memlane.sleep()
    query = f"""SELECT DISTINCT unnest(sources).id AS id FROM memories
                WHERE NOT list_contains(tags, '{EXTRACTIVE}') AND kind != 'insight'"""
    cited = {row["id"] for row in (await memlane.sql(query)).rows}
    evidence = {turn for question in conversation["questions"] for turn in question["evidence"]}
    counts = slept.model_dump(include={"extracted", "dropped", "parked", "unread", "tokens"})
    return Counter(counts, cited=len(cited), evidence=len(evidence), both=len(cited & evidence))


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", required=True, help="a litellm name")
    parser.add_argument("--api-base")
    parser.add_argument("--judge", help="default: the model itself")
    parser.add_argument("--conversations", type=int, default=1)
    parser.add_argument("--questions", type=int, default=50, help="a conversation, seeded")
    parser.add_argument("--budget", type=int, default=2_000, help="tokens of context")
    parser.add_argument("--tokens", type=int, default=2_000_000, help="the cap on extraction")
    options, results = parser.parse_args(), Results()
    settings = {"model": options.model, "model_api_base": options.api_base or ""}
    counts, before, after = Counter(), [], []
    with fresh_stack(WORKERS, daily_tokens=options.tokens, **settings) as stack:
        for number, conversation in enumerate(conversations(options.data, options.conversations)):
            questions = [question for question in conversation["questions"] if question["answer"]]
            questions = random.Random(0).sample(questions, min(options.questions, len(questions)))
            now = max(turn["at"] for turn in conversation["turns"])
            async with await stack.connect(f"c{number}") as memlane:
                await load(memlane, conversation)
                await stack.settled(seconds=1800)
                before += await answers(memlane, questions, now, options)
                counts += await extraction(memlane, conversation)
                after += await answers(memlane, questions, now, options)
    results.add("Model, judge", f"{options.model}, {options.judge or options.model}")
    for name in ("extracted", "dropped", "parked", "unread", "tokens"):
        results.add(name.capitalize(), counts[name])
    results.add("Evidence turns that gave a memory", f"{counts['both']} of {counts['evidence']}")
    results.add("Cited turns that are evidence", f"{counts['both']} of {counts['cited']}")
    for name, scores in (("before", before), ("after", after)):
        overlap, accepted = map(fmean, zip(*scores, strict=True))
        figures = f"F1 {overlap:.3f}, judged right {accepted:.3f}"
        results.add(f"{len(scores)} answers {name} the sleep", figures)


if __name__ == "__main__":
    asyncio.run(main())
