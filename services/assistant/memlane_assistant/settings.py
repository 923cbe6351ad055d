"""The assistant's own settings."""

import re
from datetime import time
from typing import Annotated

from pydantic import AfterValidator, Field

from memlane_core.config.settings import Settings
from memlane_schemas import subjects


def _hours(setting: str) -> tuple[time, time]:
    clock = r"\s*(\d{1,2})(?:[:.](\d\d))?\s*"
    if not (found := re.fullmatch(f"{clock}[-\u2013]{clock}", setting)):
        raise ValueError("write it like 22:00-07:30")
    hour, minute, last_hour, last_minute = map(int, found.groups("0"))
    return time(hour, minute), time(0 if last_hour == 24 else last_hour, last_minute)


def _valid_hours(setting: str) -> str:
    if setting and len(set(_hours(setting))) == 1:
        raise ValueError("the start and the end must differ")
    return setting


def is_quiet(setting: str, now: time) -> bool:
    if not setting:
        return False
    start, end = _hours(setting)
    return start <= now < end if start < end else not end <= now < start


class AssistantSettings(Settings):
    assistant_recall_tokens: int = Field(
        default=2_000,
        ge=100,
        le=100_000,
        description="The tokens of recalled text for each message.",
    )
    assistant_thread_tokens: int = Field(
        default=12_000, ge=200, description="A thread with more tokens than this is summarised."
    )
    assistant_steps: int = Field(
        default=12, ge=1, description="The most calls to the model for one answer."
    )
    assistant_space: str = Field(
        default=subjects.DEFAULT_SPACE,
        pattern=f"^{subjects.SPACE_PATTERN}$",
        description="The space that wake-ups and Discord use.",
    )
    assistant_wake: bool = Field(default=False, description="Wake the assistant regularly.")
    assistant_wake_minutes: float = Field(
        default=30, gt=0, le=10**6, description="The time between wake-ups."
    )
    assistant_quiet_hours: Annotated[str, AfterValidator(_valid_hours)] = Field(
        default="",
        description="Hours without wake-ups, in the space's time zone, such as `22:00-07:30`.",
    )
    assistant_wake_steps: int = Field(
        default=6, ge=1, description="The most calls to the model for one wake-up."
    )
    assistant_wake_tokens: int = Field(
        default=60_000, ge=1, description="The most tokens that one wake-up may send and receive."
    )
    assistant_wake_daily_tokens: int = Field(
        default=1_000_000, ge=0, description="The most tokens for all the wake-ups of one UTC day."
    )
    assistant_allow: str = Field(
        default="",
        description="Tools that run without approval, separated by commas. `*` is a wildcard.",
    )
    assistant_action_hours: float = Field(
        default=24, gt=0, le=24 * 365, description="How long a proposed action stays valid."
    )
    assistant_tool_seconds: float = Field(
        default=120, gt=0, description="A tool that takes longer is stopped."
    )
    assistant_shell: bool = Field(default=False, description="Offer the tool `run_shell`.")
    assistant_folders: str = Field(
        default="", description="Folders for the file tools, separated by commas."
    )
    assistant_feeds: str = Field(
        default="", description="RSS or Atom addresses for `read_feed`, separated by commas."
    )
    discord_token: str | None = Field(
        default=None, repr=False, description="A Discord bot's token."
    )
    discord_owner: int | None = Field(default=None, description="The owner's Discord user id.")
    discord_channel: int | None = Field(
        default=None, description="The id of the Discord channel in which the owner chats."
    )
    discord_api_base: str | None = Field(
        default=None, description="A proxy or stand-in for `https://discord.com/api/v10`."
    )
