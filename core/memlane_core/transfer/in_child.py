"""Import and export for workers. A child process keeps the formats' libraries out of the worker."""

import gc
from pathlib import Path
from typing import Any

from memlane.client import Memlane
from memlane_core.runtime import child_process


async def import_in_child(space: str, path: Path, *, export_jobs: bool) -> dict[str, Any]:
    """Run `import_path`, and return its report as JSON data. An incomplete export is an error."""
    report: dict[str, Any] = await child_process.call_once(
        __name__, {"space": space, "import": str(path), "export_jobs": export_jobs}
    )
    return report


async def export_in_child(space: str, folder: str, keep: int) -> None:
    await child_process.call_once(__name__, {"space": space, "export": folder, "keep": keep})


async def _work(memlane: Memlane, request: dict[str, Any]) -> object:
    from memlane_core.transfer.exporting.run import export_path
    from memlane_core.transfer.importing.run import ImportOptions, import_path

    memlane.progress = None
    if "export" in request:
        return await export_path(memlane, Path(request["export"]), keep=request["keep"])
    options = ImportOptions(export_jobs=request["export_jobs"])
    report = await import_path(memlane, Path(request["import"]), options)
    report.check_complete()
    return report


if __name__ == "__main__":
    gc.set_threshold(100_000)  # An import makes many objects and few cycles.
    child_process.serve_with_client("transfer", _work)
