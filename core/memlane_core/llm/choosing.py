"""Trying a model, and saving it as the one to use."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from memlane.errors import Conflict, InvalidRequest
from memlane.home import Home
from memlane_core.config import saving
from memlane_core.config.settings import Settings
from memlane_core.llm import offers
from memlane_core.llm.chat import LanguageModel
from memlane_core.llm.errors import ModelError
from memlane_core.llm.providers import Endpoint
from memlane_schemas.models import ListModels, Models, ModelSaved, ModelTrial, SetModel, TryModel

_SETTINGS = ("MEMLANE_MODEL", "MEMLANE_MODEL_API_BASE", "MEMLANE_MODEL_API_KEY")
_QUESTION = 'Reply with one JSON object that has the field "sum": the sum of 2 and 3, as a number.'
_SCHEMA = {
    "type": "object",
    "properties": {"sum": {"type": "integer"}},
    "required": ["sum"],
    "additionalProperties": False,
}


class ModelChoice:
    """`environment` is that of the workers, where a setting overrules the home's file."""

    def __init__(self, home: Home, environment: Mapping[str, str] = os.environ) -> None:
        self._home = home
        self._environment = environment
        self._fixed = [name for name in _SETTINGS if environment.get(name)]
        self._settings = saved = Settings.load(home)
        values = (saved.model, saved.model_api_base, saved.model_api_key)
        name, base, key = map(environment.get, _SETTINGS, values)
        self._current = Endpoint(name, base, key) if name else None

    async def offers(self, asked: ListModels) -> Models:
        current = self._current
        return Models(
            model=current.name if current else None,
            api_base=current.api_base if current else None,
            has_key=bool(current and current.api_key),
            fixed=bool(self._fixed),
            local=await offers.local_offers(asked.api_base),
            hosted=offers.hosted_offers(self._environment),
        )

    async def endpoint(self, asked: TryModel) -> Endpoint:
        current, key = self._current, (asked.api_key or "").strip() or None
        if asked.model or asked.api_base:
            wanted = await offers.resolve(asked.model, asked.api_base, key)
        elif current:
            wanted = replace(current, api_key=key)
        else:
            raise InvalidRequest("model: is required, because no model is in use")
        # A saved key goes only to the provider and the address that it was saved for.
        if current and not key and _place(wanted) == _place(current):
            return replace(wanted, api_key=current.api_key)
        return wanted

    async def trial(self, endpoint: Endpoint) -> ModelTrial:
        model = LanguageModel(endpoint, self._settings.model_timeout)
        await model.ready()
        started, problem, follows = time.monotonic(), None, False
        try:
            answer = await model.structured([{"role": "user", "content": _QUESTION}], _SCHEMA, 2000)
            with suppress(ValueError):
                text = answer.text
                follows = "sum" in json.loads(text[text.index("{") : text.rindex("}") + 1])
        except ModelError as error:
            problem = str(error)
        seconds = round(time.monotonic() - started, 2)
        return ModelTrial(
            model=endpoint.name, problem=problem, seconds=seconds, follows_schema=follows
        )

    async def save(self, asked: SetModel) -> ModelSaved:
        if self._fixed:
            raise Conflict(
                f"{self._fixed[0]} is set in Memlane's environment, which overrules what is saved. "
                "Change it there, or unset it and start Memlane again."
            )
        endpoint = None if asked.off else await self.endpoint(asked)
        trial = await self.trial(endpoint) if endpoint and asked.trial else None
        if trial and trial.problem:
            raise InvalidRequest(f"Nothing was saved. {trial.problem}")
        name, base, key = (
            (endpoint.name, endpoint.api_base, endpoint.api_key) if endpoint else (None,) * 3
        )
        saving.save(self._home, dict(zip(_SETTINGS, (name, base, key), strict=True)))
        applied = saving.announce_model(self._home, in_use=bool(name))
        return ModelSaved(model=name, trial=trial, applied=applied)


def _place(endpoint: Endpoint) -> tuple[str, str | None]:
    return endpoint.name.partition("/")[0], endpoint.api_base
