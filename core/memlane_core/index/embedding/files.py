"""Finding an ONNX model's files in a folder or on the model hub."""

import json
import shutil
from pathlib import Path

from memlane.errors import MemlaneError
from memlane_core.index.embedding.cache import cached

# Memlane builds these from their makers' weights, so that users run the very model that is tested.
_BUILT = {"multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
# Raise this when `bert.convert` changes what it writes.
_BUILD_VERSION = 1
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZERS = ("tokenizer.json",)
_SMALL_GRAPH_BYTES = 16 * 2**20


def full_name(name: str) -> str:
    """Return the hub's name for a model that Memlane knows by a short one."""
    return _BUILT.get(name.strip().lower(), name)


def model_files(name: str) -> tuple[Path, Path]:
    """Return the model's graph, in int8 if there is one, and its tokenizer."""
    if full_name(name) != name:
        name = str(_built(full_name(name)))
    folder = Path(name).expanduser()
    find = _in_folder if folder.is_dir() or folder.is_absolute() else _on_hub
    graph = find(name, _GRAPHS)
    if weights := separate_weights(graph):
        find(name, (f"onnx/{weights.name}" if graph.parent.name == "onnx" else weights.name,))
    return graph, find(name, _TOKENIZERS)


def _built(name: str) -> Path:
    """Return a folder with an ONNX build of a BERT model on the hub. It is made at first use."""

    def build(folder: Path) -> None:
        config, weights, tokenizer = (
            _on_hub(name, (file,)) for file in ("config.json", "model.safetensors", *_TOKENIZERS)
        )
        from memlane_core.index.embedding import bert

        bert.convert(json.loads(config.read_bytes()), weights, folder / "model.onnx")
        shutil.copyfile(tokenizer, folder / tokenizer.name)

    return cached(f"{name.rpartition('/')[2]}-{_BUILD_VERSION}", build)


def separate_weights(graph: Path) -> Path | None:
    """Return the file in which a graph keeps its weights, if it names one, as large models do."""
    if graph.stat().st_size > _SMALL_GRAPH_BYTES:
        return None
    content = graph.read_bytes()
    names = (f"{graph.name}{ending}" for ending in ("_data", ".data"))
    return next((graph.with_name(name) for name in names if name.encode() in content), None)


def _missing(name: str, candidates: tuple[str, ...]) -> MemlaneError:
    return MemlaneError(f"The model {name} has none of these files: {', '.join(candidates)}")


def _in_folder(name: str, candidates: tuple[str, ...]) -> Path:
    for candidate in candidates:
        if (path := Path(name).expanduser() / candidate).is_file():
            return path
    raise _missing(name, candidates)


def _on_hub(name: str, candidates: tuple[str, ...]) -> Path:
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        # The cache is tried first, so that after the first download a start sends nothing anywhere.
        for candidate in candidates:
            if isinstance(held := try_to_load_from_cache(name, candidate), str):
                return Path(held)
        for candidate in candidates:
            try:
                return Path(hf_hub_download(name, candidate))
            except errors.RemoteEntryNotFoundError:
                continue
    except (OSError, errors.HFValidationError) as error:
        cause = str(error).splitlines()[0]
        raise MemlaneError(f"Cannot fetch the model {name} from the hub: {cause}") from error
    raise _missing(name, candidates)
