"""Two separate conversations through the chat proxy. The second knows what the first was told.

OPENAI_BASE_URL=<http_url>/v1 OPENAI_API_KEY=$(memlane key create) python openai_chat.py
"""

from openai import OpenAI

client = OpenAI()
for said in ("My dog is called Biscuit.", "What is my dog called?"):
    messages = [{"role": "user", "content": said}]
    for chunk in client.chat.completions.create(model="memlane", messages=messages, stream=True):
        if chunk.choices:
            print(chunk.choices[0].delta.content or "", end="", flush=True)
    print()
