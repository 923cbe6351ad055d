"""Loads an ONNX model so that all workers share one copy of its weights."""

import os
from pathlib import Path
from typing import Any

from memlane_core.base.hashing import digest
from memlane_core.index.embedding.cache import cached
from memlane_core.index.embedding.files import separate_weights

_PROVIDERS = ["CPUExecutionProvider"]


def _runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def _with_separate_weights(graph: Path) -> Path:
    """Return a copy of the model whose weights ONNX Runtime maps from a file, already packed.

    It checks packed weights against its own packing, so the copy is safe on another processor.
    """
    runtime = _runtime()

    def build(folder: Path) -> None:
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        # The next level would fit the graph to this processor.
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(folder / "model.onnx")
        configure = options.add_session_config_entry
        configure("session.optimized_model_external_initializers_file_name", "weights")
        configure("session.save_external_prepacked_constant_initializers", "1")
        runtime.InferenceSession(str(graph), options, _PROVIDERS)

    source = f"{graph.resolve()} {graph.stat().st_mtime_ns} {runtime.__version__}"
    try:
        return cached(f"mapped-{digest(source) % 2**64:016x}", build) / "model.onnx"
    except Exception:  # noqa: BLE001  (the cache is full or read-only, or loading will say why)
        return graph


def open_session(graph: Path, threads: int) -> Any:
    runtime = _runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    # Otherwise the threads would go on spinning after a run, and starve the other workers.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_cpu_mem_arena = False  # It would keep the memory of the longest text for ever.
    shared = graph if separate_weights(graph) else _with_separate_weights(graph)
    return runtime.InferenceSession(str(shared), options, _PROVIDERS)


def open_small_session(graph: bytes) -> Any:
    """Open a model that is too small to be worth a second thread, or sharing."""
    runtime = _runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    return runtime.InferenceSession(graph, options, _PROVIDERS)
