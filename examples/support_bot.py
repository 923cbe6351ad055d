"""A support bot that remembers each customer, and knows the company's own answers.

Start Memlane, run `python support_bot.py`, and type lines such as `ada@example.com: Hello`.
With OPENAI_MODEL set, that model answers. Without it, the bot prints what a model would be given.
"""

import os
import sys

from memlane import SyncMemlane

KNOWLEDGE = (
    "Refunds are paid within 14 days of a return.",
    "To reset a router, hold its red button for ten seconds.",
)


def ask_model(prompt):
    from openai import OpenAI

    messages = [
        {"role": "system", "content": "You are a shop's support bot. Be brief."},
        {"role": "user", "content": prompt},
    ]
    reply = OpenAI().chat.completions.create(model=os.environ["OPENAI_MODEL"], messages=messages)
    return reply.choices[0].message.content


def answer(memlane, customer, text):
    user = memlane.for_user(customer)
    prompt = f"{text}\n\n{user.context(text, also=['company'], budget=800).text}"
    reply = ask_model(prompt) if "OPENAI_MODEL" in os.environ else None
    exchange = [{"role": "user", "content": text}, {"role": "assistant", "content": reply}]
    user.add(exchange, metadata={"channel": "terminal"})
    return reply or prompt.strip()


with SyncMemlane.connect() as memlane:
    for fact in KNOWLEDGE:
        memlane.using("company").remember(fact)
    for line in sys.stdin:
        customer, colon, text = line.partition(":")
        if colon:
            print(f"To {customer}: {answer(memlane, customer.strip(), text.strip())}\n")
        else:
            print("Write the customer, a colon and the message.")
