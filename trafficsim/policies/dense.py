"""Small dense networks, and their files, which hold only numbers and text. They need only numpy."""

import json
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors
from safetensors.numpy import load, save

from trafficsim._input.files import read_bytes
from trafficsim.engine.jit.kernel import Array
from trafficsim.errors import InputError

Layer = tuple[Array, Array]  # weights as (outputs, inputs), and biases
Loaded = TypeVar("Loaded")
NOTE_KEY = "trafficsim"


def outputs(layers: list[Layer], inputs: Array) -> Array:
    """With ReLU between the layers, and in double precision, so that another CPU's rounding makes no other choice."""
    values = inputs.astype(np.float64, copy=False)
    for depth, (weights, biases) in enumerate(layers):
        values = (np.maximum(values, 0) if depth else values) @ weights.T + biases
    return values


def to_bytes(layers: list[Layer], note: dict[str, Any]) -> bytes:
    tensors = {
        f"{depth}.{part}": np.ascontiguousarray(array, np.float32)
        for depth, layer in enumerate(layers)
        for part, array in zip(("weight", "bias"), layer, strict=True)
    }
    return save(tensors, {NOTE_KEY: json.dumps(note)})


def note_of(content: bytes) -> Any:
    """What trafficsim wrote into a safetensors file beside its numbers."""
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return json.loads(header["__metadata__"][NOTE_KEY])


def load_weights(path: Path, task: str, newest: int, build: Callable[[list[Layer], dict[str, Any]], Loaded]) -> Loaded:
    """Reads a file of this task, up to the `newest` format. `build` gets its layers and note, and may object."""
    content = read_bytes(path, "the weights")
    try:
        tensors = load(content)
        note = note_of(content)
        if (its_task := note["task"] if "task" in note else "driving") != task:  # noqa: SIM401, as it may be no table
            raise ValueError(f"they were trained for {its_task}, not {task}.")
        if note["format"] > newest:
            raise ValueError(f"they have format {note['format']}, from a newer trafficsim.")
        layers = [(tensors[f"{depth}.weight"], tensors[f"{depth}.bias"]) for depth in range(len(tensors) // 2)]
        return build(layers, note)
    except (safetensors.SafetensorError, KeyError, TypeError, RecursionError, json.JSONDecodeError):
        problem = "it is cut off or damaged, or `trafficsim train` didn't write it."
    except ValueError as error:
        problem = str(error)
    raise InputError(f"Can't use the weights {path}: {problem}")


def checked_width(layers: list[Layer], features: list[str], known: Container[str]) -> int:
    """The number of outputs. Raises a `ValueError` unless the features are known and the layers fit them."""
    if unknown := [name for name in features if name not in known]:
        raise ValueError(f"they read {unknown[0]!r}, which this trafficsim doesn't know.")
    width = len(features)
    for weights, biases in layers:
        if biases.ndim != 1 or weights.shape != (len(biases), width):
            raise ValueError("their layers don't fit together.")
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise ValueError("some aren't numbers.")
        width = len(biases)
    return width if layers else 0
