"""A space at a glance: how it grew, and the labels that its memories carry."""

from datetime import date
from typing import Literal

from pydantic import Field

from memlane_schemas.base import Model, Request
from memlane_schemas.validation.timezones import TimeZone


class GetOverview(Request):
    timezone: TimeZone = Field(default="UTC", description="Where days begin and end.")
    only: Literal["days", "labels"] | None = Field(
        default=None, description="Leave the other part empty, which is quicker."
    )


class Day(Model):
    day: date
    turns: int = Field(description="Said on that day.")
    memories: int = Field(description="Recorded on that day.")
    tokens: int = Field(description="Used by language models.")
    cost: float = Field(description="US dollars, of the calls whose price is known.")


class Label(Model):
    name: str
    memories: int = Field(description="How many of the current memories carry it.")


class Overview(Model):
    days: tuple[Day, ...] = Field(description="Those on which something happened, in order.")
    kinds: tuple[Label, ...]
    projects: tuple[Label, ...] = Field(description="The 200 most used, by memories or turns.")
    tags: tuple[Label, ...] = Field(description="The 200 most used.")
    position: int
