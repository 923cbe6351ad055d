"""Lengthens the short deadlines of every Memlane process that a test starts.

Where a person is waiting, Memlane gives up after about a second and goes on with what it has. A
busy test machine stalls for longer than that. Nothing here adds a wait to work that is on time.
A test of a deadline itself takes this folder off PYTHONPATH.
"""

import sys
from importlib.machinery import PathFinder

SECONDS = {
    "memlane_cli.hook.events": {
        "RECALL_SECONDS": 30,
        "_OPENING_SECONDS": 30,
        "_RECORD_SECONDS": 30,
    },
    "memlane_cli.status": {"_ADVICE_SECONDS": 30, "_SLEEP_SECONDS": 30},
    "memlane_recall.index.cache": {"_FOLLOWER_SECONDS": 15},
}
DEFAULT_WAIT = 15


def _lengthen(module):
    for name, seconds in SECONDS[module.__name__].items():
        getattr(module, name)  # A deadline that has been renamed must not go unnoticed.
        setattr(module, name, seconds)
    if module.__name__.startswith("memlane_recall."):
        _lengthen_default_wait()


def _lengthen_default_wait():
    from memlane_schemas.operations import OPERATIONS

    for operation in OPERATIONS.values():
        if wait := operation.request.model_fields.get("wait"):
            wait.default = DEFAULT_WAIT
            operation.request.model_rebuild(force=True)


class _AfterImport:
    """Changes a module once it has been imported, so that no process imports more than usual."""

    def find_spec(self, name, path, target=None):
        if name not in SECONDS:
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_lengthen(module):
            execute(module)
            _lengthen(module)

        spec.loader.exec_module = execute_and_lengthen
        return spec


sys.meta_path.insert(0, _AfterImport())
