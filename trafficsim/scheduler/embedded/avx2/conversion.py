"""Converts a checkpoint for the kernels: its tensors go in `graph.weights`, and `graph.json` says where each lies."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from trafficsim.scheduler.embedded.avx2.product import as_panels
from trafficsim.scheduler.embedded.checkpoint import Checkpoint
from trafficsim.scheduler.embedded.weights import StoredTensor, WeightWriter

# In the order of their use. Those that take the same input are multiplied as one.
MATRICES = {
    "qkv": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "out": ("self_attn.o_proj",),
    "gate_up": ("mlp.gate_proj", "mlp.up_proj"),
    "down": ("mlp.down_proj",),
}


def write_panels(checkpoint: Checkpoint, path: Path, advance: Callable[[int], None]) -> None:
    with path.with_suffix(".weights").open("wb") as file:
        path.write_text(json.dumps(dict(_write_tensors(checkpoint, WeightWriter(checkpoint, file, advance)))))


def _write_tensors(checkpoint: Checkpoint, weights: WeightWriter) -> Iterator[tuple[str, StoredTensor]]:
    config, shapes = checkpoint.config, checkpoint.config.tensor_shapes()

    def matrix(name: str, parts: list[str]) -> Iterator[tuple[str, StoredTensor]]:
        yield name, weights.write([as_panels(*weights.quantised(*(f"{part}.weight" for part in parts)))])
        biases = {part: weights.vector(f"{part}.bias") for part in parts if f"{part}.bias" in checkpoint.tensor_files}
        if biases:
            pieces = (biases.get(part, np.zeros(shapes[f"{part}.weight"][0], np.float32)) for part in parts)
            yield f"{name}.bias", weights.write(pieces)

    yield "embeddings", weights.write(weights.rows("model.embed_tokens.weight"))
    yield from ((name, weights.write([weights.vector(name)])) for name, shape in shapes.items() if len(shape) == 1)
    for layer in range(config.num_hidden_layers):
        for name, parts in MATRICES.items():
            yield from matrix(f"{name}.{layer}", [f"model.layers.{layer}.{part}" for part in parts])
        weights.layers_done += 1
    yield from matrix("head", [config.head])
