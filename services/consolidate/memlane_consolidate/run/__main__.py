"""The child process in which one run takes place."""

import os
from typing import Any

from memlane.client import Memlane
from memlane.home import Home
from memlane_consolidate.run.request import RunRequest
from memlane_consolidate.run.steps import execute_run
from memlane_consolidate.settings import ConsolidateSettings
from memlane_core.runtime import child_process


async def _work(owner: Memlane, request: dict[str, Any]) -> object:
    settings, home = ConsolidateSettings.load(), Home.from_environment()
    result = await execute_run(RunRequest.model_validate(request), owner, settings, home)
    return result.model_dump(mode="json")


os.nice(5)  # Recall comes first.
child_process.serve_with_client("consolidate", _work)
