"""The assistant: chatting with it, and the actions that it needs the owner's approval for.

All of these are the owner's operations, since each can lead to a tool being run.
"""

import secrets
from typing import Annotated, Literal

from pydantic import Field

from memlane_schemas.base import (
    Change,
    Command,
    Model,
    Name,
    NotBlank,
    Outcome,
    Prose,
    Request,
)
from memlane_schemas.operation import Caller, Operation
from memlane_schemas.proposals import Action
from memlane_schemas.recall import Hit

CHAT_SOURCE = "memlane-chat"
"""The CloudEvents source of the turns of conversations with the assistant."""
STANDING_SOURCE = "memlane-assistant"
"""The source of the assistant's journal, wake-ups and Discord, which `memlane chat` does not
resume.
"""
ASSISTANT = "assistant"
"""The author of the assistant's commands."""
WAKE_UPS = "assistant-wake-ups"
"""The thread of the assistant's wake-ups, in which the owner takes no part."""
UNPROMPTED = "note-"
"""Starts the id of a turn that the assistant says unasked, such as a reminder."""
MESSAGE_CHARACTERS = 200_000

Ending = Literal["succeeded", "failed", "interrupted", "denied", "expired"]


def new_thread() -> str:
    return f"chat-{secrets.token_hex(4)}"


class ActionClaimed(Change):
    """Committed before the tool runs, and only once, so that it runs at most once."""

    type: Literal["action.claimed.v1"] = "action.claimed.v1"
    id: Name


class ActionFinished(Change):
    """What the tool returned is a turn of the action's thread."""

    type: Literal["action.finished.v1"] = "action.finished.v1"
    id: Name
    ending: Ending


class ProposeAction(Command):
    action: Action = Field(kw_only=False)


class ClaimAction(Command):
    id: Name = Field(kw_only=False)


class FinishAction(Command):
    id: Name = Field(kw_only=False)
    ending: Ending = Field(kw_only=False)


class Chat(Request):
    text: Annotated[str, Field(max_length=MESSAGE_CHARACTERS), NotBlank] = Field(kw_only=False)
    thread: Name | None = Field(default=None, description="Default: a new thread.")
    title: Name | None = Field(default=None, description="Give the thread this title.")


class AnswerAction(Request):
    id: Name = Field(kw_only=False)
    approve: bool
    reason: Prose | None = None


class StopChat(Request):
    thread: Name = Field(kw_only=False)


class DescribeAssistant(Request):
    pass


class ChatPiece(Model):
    """Streamed while the assistant works. The `text` pieces add up to the reply's text."""

    kind: Literal["text", "tool"] = Field(description="`tool` names a tool that it is calling.")
    text: str


class WaitingAction(Action):
    id: str


class ChatReply(Model):
    thread: str
    turn: str | None = Field(description="The id of the turn that holds `text`.")
    text: str
    recalled: tuple[Hit, ...] = Field(description="What the model was given from memory.")
    tools: tuple[str, ...] = Field(description="The tools that it called, in order.")
    waiting: tuple[WaitingAction, ...] = Field(description="Calls that it put to the owner.")
    cut_short: str | None = Field(description="Why it did not finish, if it did not.")
    position: int


class ToolView(Model):
    name: str
    description: str
    needs_approval: bool


class AssistantView(Model):
    model: str
    tools: tuple[ToolView, ...]
    problems: tuple[str, ...] = Field(description="Why a tool server or Discord is not usable.")


class ActionOperations(Caller):
    chat = Operation(
        Chat,
        ChatReply,
        "Say something to the assistant. Its answer is also streamed in pieces.",
        worker="assistant",
        owner_only=True,
        slow=True,
    )
    answer_action = Operation(
        AnswerAction,
        ChatReply,
        "Approve or deny an action, and hear how the assistant carries on.",
        worker="assistant",
        owner_only=True,
        slow=True,
    )
    stop_chat = Operation(
        StopChat,
        Outcome,
        "Stop the answer that is under way in a thread.",
        worker="assistant",
        owner_only=True,
    )
    describe_assistant = Operation(
        DescribeAssistant,
        AssistantView,
        "Get the assistant ready to answer, and give its model and tools.",
        worker="assistant",
        owner_only=True,
        slow=True,
    )
    propose_action = Operation(
        ProposeAction, Outcome, "Put a tool call to the owner.", worker="ingest", owner_only=True
    )
    claim_action = Operation(
        ClaimAction,
        Outcome,
        "Take the one right to run an approved action.",
        worker="ingest",
        owner_only=True,
    )
    finish_action = Operation(
        FinishAction, Outcome, "Record how an action ended.", worker="ingest", owner_only=True
    )
