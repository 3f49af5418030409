"""Converts a checkpoint to an ONNX graph that makes one pass over a tree of tokens.

Inputs, for a pass over T tokens:

    tokens            (T)
    cos, sin          (1, T, head size / 2)        the rope at each token's position
    seen              (S)                          the earlier nodes that any of the tokens attends to
    mask              (T * group size, 1 + S + T)  0 or minus infinity: the prefix, `seen`, then `tokens`
    wanted            (W)                          the tokens after which to predict
    trunk_keys.N      (state heads, head size, prefix length)    the prefix's, for layer N
    trunk_values.N    (state heads, strips, prefix length, head size / strips)
    node_keys.N, node_values.N   (state heads, nodes, head size)

Outputs: logits (W, vocabulary), then keys.N and values.N (state heads, T, head size) for each layer.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, StringStringEntryProto, TensorProto, ValueInfoProto, helper, numpy_helper

from trafficsim.scheduler.embedded.checkpoint import Checkpoint
from trafficsim.scheduler.embedded.weights import BLOCK, WeightWriter

INT8_ARITHMETIC = 4  # MatMulNBits' accuracy level
FLOAT, DOUBLE, INT64 = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT64


def write_graph(checkpoint: Checkpoint, path: Path, advance: Callable[[int], None]) -> None:
    """Write the graph, with its weights in a file beside it, since protobuf stops at 2 GB."""
    with (weights := path.with_suffix(".weights")).open("wb") as file:
        path.write_bytes(_GraphBuilder(checkpoint, WeightWriter(checkpoint, file, advance), weights.name).build())


class _GraphBuilder:
    """Builds the graph. Its methods take and return the names of the graph's values."""

    def __init__(self, checkpoint: Checkpoint, weights: WeightWriter, weights_file: str) -> None:
        self.checkpoint, self.weights, self.weights_file = checkpoint, weights, weights_file
        self.config, self.shapes, self.bits = checkpoint.config, checkpoint.config.tensor_shapes(), checkpoint.bits
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def build(self) -> bytes:
        embeddings = self.store(self.weights.rows("model.embed_tokens.weight"))
        hidden = self.op("Cast", self.op("Gather", embeddings, "tokens"), to=FLOAT)
        for layer in range(self.config.num_hidden_layers):
            hidden = self.op("Add", hidden, self.attention(hidden, layer))
            hidden = self.op("Add", hidden, self.feed_forward(hidden, layer))
            self.weights.layers_done += 1
        wanted = self.normalise(self.op("Gather", hidden, "wanted"), "model.norm")
        self.output("logits", self.project(wanted, self.config.head))
        return self.serialise()

    def attention(self, hidden: str, layer: int) -> str:
        heads, group, size = self.config.state_heads, self.config.group_size, self.config.head_size
        part = f"model.layers.{layer}.self_attn"
        normal = self.normalise(hidden, f"model.layers.{layer}.input_layernorm")
        queries = self.placed(normal, layer, "q", heads * group)
        queries = self.op("Mul", self.by_head(queries, group), self.constant(np.float32(size**-0.5)))
        keys = self.by_head(self.placed(normal, layer, "k", heads))
        values = self.by_head(self.project(normal, f"{part}.v_proj"))
        self.output(f"keys.{layer}", keys)
        self.output(f"values.{layer}", values)

        keys = self.op("Concat", self.op("Gather", f"node_keys.{layer}", "seen", axis=1), keys, axis=1)
        values = self.op("Concat", self.op("Gather", f"node_values.{layer}", "seen", axis=1), values, axis=1)
        mixed = self.attend(queries, keys, values, layer)
        by_token = self.op("Transpose", self.reshape(mixed, heads, -1, group * size), perm=[1, 0, 2])
        return self.project(self.reshape(by_token, -1, heads * group * size), f"{part}.o_proj")

    def attend(self, queries: str, keys: str, values: str, layer: int) -> str:
        """Attends to the prefix and the branches, with the prefix summed up as one more key and value.

        The long prefix is thus never copied. And only the branches are laid out differently from batch to
        batch, so only they need float64 for a question's answer not to depend on its batch:
        int8 arithmetic would magnify a difference in float32's last digit into whole percents.
        """
        prefix_score, prefix_value = self.attend_to_prefix(queries, layer)
        branch_scores = self.double(self.op("MatMul", queries, self.op("Transpose", keys, perm=[0, 2, 1])))
        scores = self.op("Add", self.op("Concat", prefix_score, branch_scores, axis=-1), "mask")
        shares = self.op("Softmax", scores)
        from_prefix = self.op("Mul", self.columns(shares, 0, 1), prefix_value)
        from_branches = self.op("MatMul", self.columns(shares, 1), self.double(values))
        return self.op("Cast", self.op("Add", from_prefix, from_branches), to=FLOAT)

    def attend_to_prefix(self, queries: str, layer: int) -> tuple[str, str]:
        """Returns the log-sum-exp of the prefix's scores, and the mean value under them."""
        scores = self.op("MatMul", queries, f"trunk_keys.{layer}")
        shares = self.op("Softmax", scores)
        log_total = self.op("Sub", self.largest(scores), self.op("Log", self.largest(shares)))
        strips = self.op("MatMul", self.op("Unsqueeze", shares, self.integers(1)), f"trunk_values.{layer}")
        whole = self.reshape(self.op("Transpose", strips, perm=[0, 2, 1, 3]), 0, 0, -1)
        return log_total, self.double(whole)

    def feed_forward(self, hidden: str, layer: int) -> str:
        part = f"model.layers.{layer}.mlp"
        normal = self.normalise(hidden, f"model.layers.{layer}.post_attention_layernorm")
        gate = self.project(normal, f"{part}.gate_proj")
        opened = self.op("Mul", gate, self.op("Sigmoid", gate))
        inner = self.op("Mul", opened, self.project(normal, f"{part}.up_proj"))
        return self.project(inner, f"{part}.down_proj")

    def normalise(self, hidden: str, part: str) -> str:
        scale = self.vector(f"{part}.weight")
        return self.op("RMSNormalization", hidden, scale, epsilon=self.config.rms_norm_eps)

    def project(self, hidden: str, part: str) -> str:
        outputs, inputs = self.shapes[f"{part}.weight"]
        codes, scales = (self.store([each]) for each in self.weights.quantised(f"{part}.weight"))
        layout = {"N": outputs, "K": inputs, "bits": self.bits, "block_size": BLOCK, "accuracy_level": INT8_ARITHMETIC}
        product = self.op("MatMulNBits", hidden, codes, scales, domain="com.microsoft", **layout)
        if f"{part}.bias" not in self.checkpoint.tensor_files:
            return product
        return self.op("Add", product, self.vector(f"{part}.bias"))

    def placed(self, hidden: str, layer: int, kind: str, heads: int) -> str:
        """Queries or keys, normalised by head if the model does so, and turned to their tokens' positions."""
        part, size = f"model.layers.{layer}.self_attn.{kind}", self.config.head_size
        vectors = self.project(hidden, f"{part}_proj")
        if f"{part}_norm.weight" in self.shapes:
            vectors = self.normalise(self.reshape(vectors, -1, size), f"{part}_norm")
        if not self.config.has_rope(layer):
            return vectors
        return self.op("RotaryEmbedding", self.reshape(vectors, 1, -1, heads * size), "cos", "sin", num_heads=heads)

    def by_head(self, vectors: str, group: int = 1) -> str:
        """Reshapes a row for each token to (state heads, tokens * group, head size)."""
        heads, size = self.config.state_heads, self.config.head_size
        swapped = self.op("Transpose", self.reshape(vectors, -1, heads, group * size), perm=[1, 0, 2])
        return self.reshape(swapped, heads, -1, size)

    def largest(self, rows: str) -> str:
        return self.double(self.op("ReduceMax", rows, self.integers(-1)))

    def double(self, value: str) -> str:
        return self.op("Cast", value, to=DOUBLE)

    def columns(self, rows: str, start: int, stop: int = 2**31) -> str:
        return self.op("Slice", rows, self.integers(start), self.integers(stop), self.integers(-1))

    def reshape(self, value: str, *shape: int) -> str:
        return self.op("Reshape", value, self.integers(*shape))

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}.{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def output(self, name: str, value: str) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))

    def integers(self, *numbers: int) -> str:
        return self.constant(np.array(numbers, np.int64))

    def constant(self, value: NDArray[Any] | np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant.{len(self.constants)}"))
        return self.constants[-1].name

    def store(self, pieces: Iterable[NDArray[Any]]) -> str:
        """Adds a constant that lies in the weights file, from consecutive runs of its rows."""
        stored = self.weights.write(pieces)
        place = {"location": self.weights_file, "offset": stored.offset, "length": stored.length}
        tensor = TensorProto(
            name=f"constant.{len(self.constants)}",
            data_type=helper.np_dtype_to_tensor_dtype(np.dtype(stored.number_type)),
            dims=stored.shape,
            data_location=TensorProto.EXTERNAL,
            external_data=[StringStringEntryProto(key=key, value=str(value)) for key, value in place.items()],
        )
        self.constants.append(tensor)
        return tensor.name

    def vector(self, tensor: str) -> str:
        return self.constant(self.weights.vector(tensor))

    def serialise(self) -> bytes:
        def each_layer(*names: str) -> Sequence[str]:
            return [f"{name}.{layer}" for layer in range(self.config.num_hidden_layers) for name in names]

        def declare(names: Sequence[str], number_type: int, axes: int) -> list[ValueInfoProto]:
            return [helper.make_tensor_value_info(name, number_type, [None] * axes) for name in names]

        inputs = [
            *declare(["tokens", "seen", "wanted"], INT64, axes=1),
            *declare(["mask"], DOUBLE, axes=2),
            *declare(["cos", "sin", *each_layer("trunk_keys", "node_keys", "node_values")], FLOAT, axes=3),
            *declare(each_layer("trunk_values"), FLOAT, axes=4),
        ]
        outputs = declare(["logits"], FLOAT, axes=2) + declare(each_layer("keys", "values"), FLOAT, axes=3)
        graph = helper.make_graph(self.nodes, "llama", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString())
