"""The kinds of worker, and running one in this process."""

import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

from memlane.errors import InvalidRequest, MemlaneError
from memlane_cli import fast_imports
from memlane_core.runtime import platform

NAMES = ("ingest", "recall", "consolidate", "scheduler", "gateway", "assistant")
_WITH_AN_INDEX = ("ingest", "recall")
# The others are forked before the libraries for an index are loaded, and start up meanwhile.
START_ORDER = sorted(NAMES, key=lambda name: name in _WITH_AN_INDEX)
# Importing these starts no thread. lancedb is left out, because it does not support a fork.
_INDEX_LIBRARIES = """huggingface_hub.file_download onnxruntime pyarrow.dataset tokenizers
    memlane_core.checkpoints.store memlane_core.runtime.watchdog
    memlane_core.statements.reader""".split()

# Workers share the cores by process, so libraries must not each start a pool for all of them.
ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    # Each allocator would otherwise keep freed memory for every thread that ever used it.
    "MALLOC_ARENA_MAX": "2",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    # The allocator that Arrow then leaves unused would still start a thread.
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    "DUCKDB_JE_MALLOC_CONF": "narenas:1,tcache:false",
    # Lance would read up to 2 GB ahead of what a worker has taken in.
    "LANCE_DEFAULT_IO_BUFFER_SIZE": str(32 << 20),
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "PYDANTIC_DISABLE_PLUGINS": "__all__",
    "LANCEDB_LOG": "error",
}


def check(name: str) -> str:
    if name not in NAMES:
        raise InvalidRequest(f"There is no worker {name}; there are {', '.join(NAMES)}.")
    return name


def command(name: str, parent: int = 0) -> list[str]:
    """Return the command that runs a worker. Given its parent's pid, it stops when that ends."""
    return [sys.executable, "-P", "-m", "memlane_cli.stack.workers", str(parent), check(name)]


def import_shared_libraries(name: str) -> None:
    """Import what this kind of worker has in common with others."""
    fast_imports.import_nats()
    fast_imports.import_structlog()
    import_module("memlane_core.runtime.worker")
    if name in _WITH_AN_INDEX:
        fast_imports.import_lance_models()
        fast_imports.skip_override_checks()
        for library in _INDEX_LIBRARIES:
            import_module(library)
        weights = import_module("memlane_core.statements.weights")
        weights.load(weights.DEFAULT)
        import_module("memlane_core.statements.lexicon").load()


def run(name: str) -> NoReturn:
    platform.name_process(f"memlane-{name}")
    platform.allow_many_open_files()
    try:
        import_shared_libraries(name)
        import_module(f"memlane_{name}.main").main()
    except MemlaneError as error:
        print(f"memlane: {error}", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    if parent_pid := int(sys.argv[1]):
        platform.end_with_parent(parent_pid, signal.SIGTERM)
    run(sys.argv[2])
