"""The kinds of worker, and running one in this process."""

import sys
from importlib import import_module

from memlane.errors import InvalidRequest, MemlaneError
from memlane_cli.fast_imports import import_nats, import_structlog

NAMES = ("ingest", "recall", "consolidate", "scheduler", "gateway", "assistant")


# Workers share the cores by process, so libraries must not each start a pool for all of them.
ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    # Each allocator would otherwise keep freed memory for every thread that ever used it.
    "MALLOC_ARENA_MAX": "2",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "DUCKDB_JE_MALLOC_CONF": "narenas:1,tcache:false",
    # Lance would read up to 2 GB ahead of what a worker has taken in.
    "LANCE_DEFAULT_IO_BUFFER_SIZE": str(32 << 20),
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANCEDB_LOG": "error",
}


def check(name: str) -> str:
    if name not in NAMES:
        raise InvalidRequest(f"There is no worker {name}; there are {', '.join(NAMES)}.")
    return name


def command(name: str) -> list[str]:
    return [sys.executable, "-P", "-m", "memlane_cli.stack.workers", check(name)]


if __name__ == "__main__":
    import_nats()
    import_structlog()
    try:
        import_module(f"memlane_{sys.argv[1]}.main").main()
    except MemlaneError as error:
        sys.exit(f"memlane: {error}")
