"""Import and export for workers. A child process keeps the formats' libraries out of the worker."""

import gc
from pathlib import Path
from typing import Any

from memlane.client import Memlane
from memlane.requests import Progress
from memlane_core.base.times import stored_zone
from memlane_core.runtime import child_process
from memlane_core.transfer.exporting.destinations import ExportResult
from memlane_core.transfer.questions import Answers, Choice, ImportQuestion, NeedsAnswer


async def import_in_child(
    space: str,
    path: Path,
    *,
    export_jobs: bool,
    answers: Answers | None = None,
    timezone: str | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Run `import_path`, and return its report as JSON data. It may raise `NeedsAnswer`."""
    options = {"export_jobs": export_jobs, **(answers or {})}
    request = {"space": space, "import": str(path), "options": options, "timezone": timezone}
    reply: dict[str, Any] = await child_process.call_once(__name__, request, progress)
    if asked := reply.get("question"):
        choices = tuple(Choice(**choice) for choice in asked["choices"])
        raise NeedsAnswer(ImportQuestion(asked["code"], asked["text"], choices))
    return reply


async def export_in_child(space: str, folder: str, keep: int) -> ExportResult:
    request = {"space": space, "export": folder, "keep": keep}
    return ExportResult(**await child_process.call_once(__name__, request))


async def _work(memlane: Memlane, request: dict[str, Any]) -> object:
    from memlane_core.transfer.exporting.run import export_path
    from memlane_core.transfer.importing.run import ImportOptions, import_path

    if "export" in request:
        memlane.progress = None
        return await export_path(memlane, Path(request["export"]), keep=request["keep"])
    zone = stored_zone(request["timezone"]) if request["timezone"] else None
    options = ImportOptions(**request["options"], zone=zone)
    try:
        return await import_path(memlane, Path(request["import"]), options)
    except NeedsAnswer as asked:
        return {"question": asked.question.as_json()}


if __name__ == "__main__":
    gc.set_threshold(100_000)  # An import makes many objects and few cycles.
    child_process.serve_with_client("transfer", _work)
