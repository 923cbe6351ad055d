"""Choosing the language model. It serves every space, so these take the space `ALL`."""

from pydantic import Field

from memlane_schemas.base import Model, Name, Request
from memlane_schemas.operation import Caller, Operation


class ListModels(Request):
    api_base: Name | None = Field(
        default=None, description="An OpenAI-compatible server whose models to list as well."
    )


class ModelOffer(Model):
    model: str = Field(description="Its litellm name.")
    source: str = Field(description="The local server or the provider that has it.")
    api_base: str | None = None
    needs_key: bool = Field(default=False, description="No key is set for this provider.")


class Models(Model):
    model: str | None = Field(description="The one in use.")
    api_base: str | None
    has_key: bool
    fixed: bool = Field(description="The environment sets it, so it cannot be changed here.")
    local: tuple[ModelOffer, ...] = Field(description="What Ollama and LM Studio offer now.")
    hosted: tuple[ModelOffer, ...] = Field(description="A small model of each provider.")


class TryModel(Request):
    model: Name | None = Field(
        default=None,
        kw_only=False,
        description="A litellm name, a provider or a local model. Default: the one in use.",
    )
    api_base: Name | None = None
    api_key: str | None = Field(
        default=None,
        max_length=4096,
        repr=False,
        description="Default: the saved key, if the provider and the address are unchanged.",
    )


class SetModel(TryModel):
    off: bool = Field(default=False, description="Use no model, and forget the saved key.")
    trial: bool = Field(default=True, description="Save only if a trial call succeeds.")


class ModelTrial(Model):
    model: str
    problem: str | None = Field(description="Why the call failed, or null if it succeeded.")
    seconds: float
    follows_schema: bool = Field(description="It gave the JSON that was asked for, as sleep needs.")


class ModelSaved(Model):
    model: str | None
    trial: ModelTrial | None
    applied: bool = Field(
        description="The workers that use it restart within seconds. If false, it is used from "
        "their next start."
    )


class ModelOperations(Caller):
    list_models = Operation(
        ListModels,
        Models,
        "Tell which model is in use, and which are on offer.",
        worker="consolidate",
        owner_only=True,
        every_space=True,
    )
    try_model = Operation(
        TryModel,
        ModelTrial,
        "Make a trial call to a model. It is sent nothing from memory.",
        worker="consolidate",
        owner_only=True,
        every_space=True,
        slow=True,
    )
    set_model = Operation(
        SetModel,
        ModelSaved,
        "Save the choice of a model, and apply it.",
        worker="consolidate",
        owner_only=True,
        every_space=True,
        slow=True,
    )
