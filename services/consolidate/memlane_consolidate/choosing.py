"""The child process that lists, tries and saves models, so that the worker never loads litellm."""

import asyncio
from typing import Any

from memlane.home import Home
from memlane_core.llm.choosing import ModelChoice
from memlane_core.runtime import child_process
from memlane_schemas.base import Model
from memlane_schemas.models import ListModels, SetModel, TryModel


async def _answer(operation: str, fields: dict[str, Any]) -> Model:
    choice = ModelChoice(Home.from_environment())
    if operation == "list_models":
        return await choice.offers(ListModels(**fields))
    if operation == "try_model":
        return await choice.trial(await choice.endpoint(TryModel(**fields)))
    return await choice.save(SetModel(**fields))


if __name__ == "__main__":
    child_process.serve(lambda request, _: asyncio.run(_answer(*request)).model_dump(mode="json"))
