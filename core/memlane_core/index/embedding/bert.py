"""Builds an int8 ONNX model from the weights of a BERT encoder, as its makers publish them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from memlane_core.base.arrays import Floats

# ONNX Runtime's own operators each do the work of a dozen standard ones.
_FUSED = "com.microsoft"
_OPSET, _IR_VERSION = 17, 8
# With all eight bits, sums of products overflow on processors that lack the VNNI instructions.
_LARGEST_WEIGHT = 63


def _quantised(weights: Floats, largest: int) -> tuple[NDArray[np.int8], Floats]:
    """Return each row in int8, with its scale. This overwrites `weights`, which may be large."""
    scales = np.maximum(weights.max(axis=1), -weights.min(axis=1)).clip(1e-12) / largest
    weights /= scales[:, None]
    return np.rint(weights, out=weights).astype(np.int8), scales


class _Graph:
    """Each method adds some nodes and returns the name of their result."""

    def __init__(self, config: Mapping[str, Any], read: Callable[[str], Floats]) -> None:
        self._config, self._read = config, read
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def _node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def _dense(self, states: str, name: str) -> str:
        rows, scales = _quantised(self._read(f"{name}.weight"), _LARGEST_WEIGHT)
        bias = self._read(f"{name}.bias")
        return self._node("DynamicQuantizeMatMul", states, rows.T, scales, "", bias, domain=_FUSED)

    def _normalised_sum(self, one: str, other: str, name: str) -> str:
        scale, bias = (self._read(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        total, epsilon = self._node("Add", one, other), self._config["layer_norm_eps"]
        return self._node("LayerNormalization", total, scale, bias, epsilon=epsilon)

    def embeddings(self, ids: str) -> str:
        rows, scales = _quantised(self._read("embeddings.word_embeddings.weight"), 127)
        words = self._node("Cast", self._node("Gather", rows, ids), to=TensorProto.FLOAT)
        words = self._node("Mul", words, self._node("Gather", scales[:, None], ids))
        # Every token is of the first type, so that type's vector is added to the positions' here.
        positions = self._read("embeddings.position_embeddings.weight")
        positions += self._read("embeddings.token_type_embeddings.weight")[0]
        length = self._node("Shape", ids, start=1)
        used = self._node("Slice", positions, np.zeros(1, np.int64), length)
        return self._normalised_sum(words, used, "embeddings")

    def layer(self, states: str, name: str) -> str:
        parts = [
            self._dense(states, f"{name}.attention.self.{part}")
            for part in ("query", "key", "value")
        ]
        heads = self._config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", *parts, num_heads=heads, domain=_FUSED)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        states = self._normalised_sum(attended, states, f"{name}.attention.output")
        wide = self._node("Gelu", self._dense(states, f"{name}.intermediate.dense"), domain=_FUSED)
        narrow = self._dense(wide, f"{name}.output.dense")
        return self._normalised_sum(narrow, states, f"{name}.output")


def convert(config: Mapping[str, Any], weights: Path, target: Path) -> None:
    """Write a model that gives a vector for each token. It takes no mask, and so no padding.

    The weights go in a file beside `target`, which workers map and thereby share.
    """
    with safe_open(weights, "numpy") as stored:
        built = _Graph(config, stored.get_tensor)
        states = built.embeddings("input_ids")
        for number in range(config["num_hidden_layers"]):
            states = built.layer(states, f"encoder.layer.{number}")
    shape = ["texts", "tokens"]
    given = helper.make_tensor_value_info("input_ids", TensorProto.INT64, shape)
    found = helper.make_tensor_value_info(
        states, TensorProto.FLOAT, [*shape, config["hidden_size"]]
    )
    model = helper.make_model(
        helper.make_graph(built.nodes, "bert", [given], [found], built.constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid(_FUSED, 1)],
    )
    onnx.save_model(model, target, save_as_external_data=True, location=f"{target.name}_data")
