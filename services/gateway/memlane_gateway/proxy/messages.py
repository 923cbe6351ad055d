"""What a chat request's messages mean, and where memory goes among them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from memlane import marker
from memlane_core.capture.prompts import own_words
from memlane_core.llm.thinking import without_thinking

Message = dict[str, Any]

TOOL_ROLES = ("tool", "function")
_INSTRUCTING = ("system", "developer")
_RAG_TEMPLATE = "### Task:\nRespond to the user query"
# The default prompts with which front ends ask for titles, tags, summaries and the like.
_BACKGROUND = re.compile(
    r"### Task:(?=.*?<(?:chat_history|text)>)"
    r"|### Task:\s*(?:Generate|Suggest|Analyze) .{0,200}?(?:title|tags|follow-up|chat history)"
    r"|Available Tools: \[|Your task is to reflect the speaker's|You have been provided with a set"
    r"|(?:Provide|Please generate) a concise, 5-word-or-less title"
    r"|Write a concise title for this conversation|Analyze this conversation and provide:"
    r"|\[?(?:Ignore previous instructions|Pause your roleplay)\. Summarize the most important"
    r"|\[Write your next reply from the point of view of"
    # These are from opencode, Claude Code and Codex.
    r"|You are a title generator"
    r"|You are an? [\w ]{0,40}(?:summarization assistant|summarizing conv)"
    r"|Generate a concise, sentence-case title|Analyze if this message indicates a new conversation"
    r"|\[SUGGESTION MODE:|Your task is to create a detailed summary of the conversation"
    r"|You are performing a CONTEXT CHECKPOINT COMPACTION",
    re.DOTALL,
)
_NUDGES = ("[Start a new", "[Continue ", "[Example Chat]")


def _parts(message: Message) -> list[dict[str, Any]]:
    content = message.get("content")
    parts = content if isinstance(content, list) else [{"text": content}]
    return [part for part in parts if isinstance(part, dict)]


def _texts(message: Message) -> list[str]:
    return [part["text"] for part in _parts(message) if isinstance(part.get("text"), str)]


def text_of(message: Message) -> str:
    return "\n".join(_texts(message))


def _role(message: Message) -> str | None:
    """Return who a message is from, in any protocol. A front end's own additions have no role."""
    role = message.get("role")
    if not isinstance(role, str):  # Responses gives a tool's result as an item without a role.
        return "tool" if str(message.get("type")).endswith(("_output", "_response")) else None
    if role != "user":
        return role
    text = text_of(message)
    if own_words(text) and not text.startswith(_NUDGES):
        return role
    # Anthropic gives a tool's result in the user's name.
    if any(part.get("type") == "tool_result" for part in _parts(message)):
        return "tool"
    return None if text.strip() else role


def with_text(message: Message, change: Callable[[str], str]) -> Message:
    def changed(part: Any) -> Any:
        has_text = isinstance(part, dict) and isinstance(part.get("text"), str)
        return part | {"text": change(part["text"])} if has_text else part

    content = message.get("content")
    if isinstance(content, list):
        return message | {"content": [changed(part) for part in content]}
    return message | {"content": change(content)} if isinstance(content, str) else message


def _without(text: str, opening: str, closing: str) -> str:
    before, opened, rest = text.partition(opening)
    _, closed, after = rest.partition(closing)
    return before + after if opened and closed else text


def said_by_user(message: Message) -> str:
    """Return a message's text without the documents and memories that a front end adds."""
    text = text_of(message)
    if text.startswith(_RAG_TEMPLATE):
        text = text.rpartition("</context>")[2]
        text = text.rpartition("<user_query>")[2].partition("</user_query>")[0]
    text = marker.strip(_without(text, "<memory_context>", "</memory_context>"))
    return own_words(text).encode(errors="replace").decode()


def without_reasoning(answer: str) -> str:
    answer = _without(answer, '<details type="reasoning"', "</details>")
    return without_thinking(answer).strip().encode(errors="replace").decode()


def is_background(messages: Sequence[Message]) -> bool:
    instructions = takewhile(lambda message: message.get("role") in _INSTRUCTING, messages)
    telling = [*instructions] or [messages[0]]
    texts = (text.lstrip() for message in (*telling, messages[-1]) for text in _texts(message))
    return any(not text.startswith(_RAG_TEMPLATE) and _BACKGROUND.match(text) for text in texts)


@dataclass(frozen=True)
class PendingExchange:
    """The newest thing that the user said, at `index`, and what led up to it."""

    index: int
    text: str
    speaker: str | None
    earlier: tuple[str, ...]
    """The user's last few messages before it."""
    depth: int
    """How many such messages the request holds in all."""
    answer_before: str
    uses_tools: bool
    """It is being answered already, and the request brings a tool's result."""
    awaits_answer: bool
    """False when the model is to continue an answer that the front end has."""


def exchange_of(messages: Sequence[Message], window: int) -> PendingExchange | None:
    roles = [_role(message) for message in messages]
    spoken = [index for index, role in enumerate(roles) if role == "user"]
    if not spoken:
        return None
    *earlier, index = spoken
    answers = (m for m in reversed(messages[:index]) if m.get("role") == "assistant")
    since = [role for role in roles[index + 1 :] if role and role not in _INSTRUCTING]
    uses_tools = bool(since) and since[-1] in TOOL_ROLES
    name = messages[index].get("name")
    return PendingExchange(
        index=index,
        text=said_by_user(messages[index]),
        speaker=name if isinstance(name, str) else None,
        earlier=tuple(said_by_user(messages[each]) for each in earlier[-window:]),
        depth=len(earlier),
        answer_before=without_reasoning(text_of(next(answers, {}))),
        uses_tools=uses_tools,
        awaits_answer=uses_tools or "assistant" not in since,
    )


def _extended(message: Message, text: str, text_type: str) -> Message:
    content = message.get("content")
    if isinstance(content, list):
        return message | {"content": [*content, {"type": text_type, "text": text}]}
    return message | {"content": f"{content}\n\n{text}" if content else text}


def with_memory(
    messages: Sequence[Message], index: int, stable: str, recalled: str, text_type: str
) -> list[Message]:
    """A cache matches a prefix, so what changes goes last: at the end of the user's message.

    Some chat templates allow one system message only, so none is added beside the client's.
    """
    result = list(messages)
    if recalled:
        result[index] = _extended(result[index], recalled, text_type)
    if stable and result[0].get("role") in _INSTRUCTING:
        result[0] = _extended(result[0], stable, text_type)
    elif stable:
        result.insert(0, {"role": "system", "content": stable})
    return result
