"""A real llama-server with SmolLM2-135M-Instruct. Only `./run test models` runs these tests."""

import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import numpy as np
import platformdirs
import pytest
from huggingface_hub import hf_hub_download

CACHE = Path(platformdirs.user_cache_dir("memlane")) / "test-models"
REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The model's own template has no place for tools, so this one adds them in the usual tags.
TEMPLATE = """\
{%- if tools %}<|im_start|>system
You may call these tools:
{% for tool in tools %}{{ tool | tojson }}
{% endfor %}<|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>
{%- endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


def _server():
    own = CACHE / "llama" / "bin" / "llama-server"
    if found := shutil.which("llama-server") or shutil.which(own):
        return found
    if not shutil.which("micromamba"):
        pytest.exit("These tests need llama-server or micromamba on PATH.", 1)
    install = ["micromamba", "create", "-qy", "-p", CACHE / "llama", "-c", "conda-forge"]
    subprocess.run([*install, "llama.cpp=*=cpu*"], check=True)
    return own


def _tensors():
    stored = np.memmap(hf_hub_download(REPOSITORY, "model.safetensors"), mode="r")
    start = 8 + int(stored[:8].view("<u8")[0])
    for name, about in json.loads(stored[8:start].tobytes()).items():
        if name != "__metadata__":
            first, last = about["data_offsets"]
            halves = stored[start + first : start + last].view("<u2")  # They are bfloat16.
            yield name, (halves.astype("<u4") << 16).view("<f4").reshape(about["shape"])


def _write_gguf(path):
    import gguf

    config, tokenizer = (
        json.loads(Path(hf_hub_download(REPOSITORY, name)).read_bytes())
        for name in ("config.json", "tokenizer.json")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([3 if n in special else 1 for n in range(len(vocabulary))])
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    small = gguf.GGMLQuantizationType.Q8_0
    for name, tensor in _tensors():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp pairs a head's halves differently.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2)
            tensor = tensor.reshape(-1, tensor.shape[-1])
        own = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 1:
            writer.add_tensor(own, tensor)
        else:
            writer.add_tensor(own, gguf.quants.quantize(tensor, small), raw_dtype=small)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _serve(folder, *options):
    if not (model := CACHE / "smollm2-135m.gguf").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        _write_gguf(draft := model.with_suffix(".part"))
        draft.replace(model)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [_server(), "-m", model, "-a", "smol", "--port", str(port), "-t", "1", *options]
    with (log := folder / "llama.log").open("w") as written:
        process = subprocess.Popen(command, stdout=written, stderr=written)
    try:
        with httpx.Client(trust_env=False) as client:
            while True:
                assert process.poll() is None, log.read_text()[-2000:]
                try:
                    client.get(f"http://127.0.0.1:{port}/health").raise_for_status()
                    break
                except httpx.HTTPError:
                    time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    (template := folder / "chat.jinja").write_text(TEMPLATE)
    yield from _serve(folder, "-c", "2048", "-np", "1", "--jinja", "--chat-template-file", template)


@pytest.fixture(scope="session")
def llama_embedder(tmp_path_factory):
    options = ("--embeddings", "--pooling", "mean", "-ub", "128", "-b", "128", "-c", "2048")
    yield from _serve(tmp_path_factory.mktemp("embedder"), *options)


@pytest.fixture(autouse=True)
def without_a_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
