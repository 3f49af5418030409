"""Makes a forward pass into a list of steps for the kernels, and runs it."""

import json
import math
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (teaches numpy bfloat16)
import numpy as np
from numpy.typing import NDArray

from trafficsim.scheduler.embedded.avx2 import attention, product, rows
from trafficsim.scheduler.embedded.avx2.attention import STRIP, TILE_QUERIES
from trafficsim.scheduler.embedded.avx2.product import PAIR, PANEL_COLUMNS, TILE_BYTES, TILE_ROWS
from trafficsim.scheduler.embedded.avx2.steps import Kernel, StepRunner, aligned
from trafficsim.scheduler.embedded.cancellation import CancelToken
from trafficsim.scheduler.embedded.config import ModelConfig
from trafficsim.scheduler.embedded.passes import Floats, ForwardPass, PrefixStates, Transformer


class Avx2Transformer(Transformer):
    def __init__(self, index: Path, config: ModelConfig, threads: int) -> None:
        super().__init__(config)
        weights = np.asarray(np.memmap(index.with_suffix(".weights"), mode="r"))
        self.tensors = {
            name: weights[offset : offset + length].view(number_type).reshape(shape)
            for name, (offset, length, number_type, shape) in json.loads(index.read_text()).items()
        }
        self.addresses = {name: tensor.ctypes.data for name, tensor in self.tensors.items()}
        self.runner = StepRunner(threads)

    def as_prefix_states(self, states: Floats) -> PrefixStates:
        layers, _, heads, length, size = states.shape
        strips = math.ceil(length / STRIP)
        laid_out, padded = aligned(layers, heads, 2, strips * STRIP * size), aligned(2, heads, strips * STRIP, size)
        for target, padded[:, :, :length] in zip(laid_out, states, strict=True):
            target[:, 0] = padded[0].reshape(heads, strips, STRIP, size).swapaxes(2, 3).reshape(heads, -1)
            target[:, 1] = padded[1].reshape(heads, -1, size // STRIP, STRIP).swapaxes(1, 2).reshape(heads, -1)
        return PrefixStates(length, (laid_out,))

    def run(
        self, work: ForwardPass, prefix: PrefixStates | None, node_states: Floats, stop: CancelToken
    ) -> tuple[Floats, Floats]:
        plan = _PassPlan(self, work, prefix or PrefixStates(0, (node_states,)), node_states)
        self.runner.run(plan.steps, plan.scratch_bytes, stop)
        return plan.logits[:, : self.config.vocab_size], plan.states[:, :, :, plan.row_of_token]


class _PassPlan:
    """The steps of a pass, and the memory that they work in. The wanted tokens' rows come first."""

    def __init__(self, model: Avx2Transformer, work: ForwardPass, prefix: PrefixStates, node_states: Floats) -> None:
        config = self._config = model.config
        self._model, self._prefix, self._held = model, prefix, list[NDArray[Any]]()
        self.steps: list[tuple[Kernel, int, tuple[int, ...]]] = []
        order = [*dict.fromkeys([*work.wanted, *range(len(work.tokens))])]
        self.row_of_token, self._tokens, self._rows = np.argsort(order), len(order), len(order)
        self._columns, heads, size = work.attends.shape[1], config.state_heads, config.head_size
        self.scratch_bytes = max(product.SCRATCH_BYTES, attention.scratch_bytes(size, prefix.length, self._columns))
        self.logits = aligned(len(work.wanted), len(model.tensors["head"]) * PANEL_COLUMNS)
        self.states = aligned(config.num_hidden_layers, 2, heads, self._tokens, size)

        self._mixed_width, self._qkv_width = (heads * (config.group_size + more) * size for more in (0, 2))
        widest = max(config.hidden_size, config.intermediate_size, self._qkv_width)
        self._hidden = self._hold(model.tensors["embeddings"][np.take(work.tokens, order)].astype(np.float32))
        self._inputs, self._outputs = (self._hold(aligned(self._tokens, times * widest)) for times in (1, 2))
        self._tiles = self._hold(
            aligned(math.ceil(self._tokens / TILE_ROWS), widest // PAIR, TILE_BYTES, dtype=np.uint8)
        )
        self._rope = [self._hold(each) for each in model.rope(np.take(work.positions, order))]
        self._lay_out_columns(work, order, node_states)

        for layer in range(config.num_hidden_layers):
            part = f"model.layers.{layer}"
            self._normalise(f"{part}.input_layernorm")
            self._project(f"qkv.{layer}", self._outputs)
            self._place_and_store(layer)
            if layer == config.num_hidden_layers - 1:  # the other tokens have left their states
                self._rows = len(work.wanted)
            self._attend(layer)
            self._add_projection(f"out.{layer}")
            self._normalise(f"{part}.post_attention_layernorm")
            self._project(f"gate_up.{layer}", self._outputs)
            self._step(rows.gate_row, self._rows, self._outputs, self._inputs, config.intermediate_size)
            self._add_projection(f"down.{layer}")
        self._normalise("model.norm")
        self._project("head", self.logits.ctypes.data)

    def _lay_out_columns(self, work: ForwardPass, order: list[int], node_states: Floats) -> None:
        def places(states: Floats, nodes: Any) -> NDArray[np.int64]:
            addresses = states.ctypes.data + np.array(nodes, np.int64) * states.strides[3]
            return np.stack([addresses, np.full_like(addresses, states.strides[2])], axis=1)

        config, attends = self._config, work.attends[order]
        self._places = self._hold(np.vstack([places(node_states, work.seen), places(self.states, self.row_of_token)]))
        self._paths = self._hold(np.cumsum([0, *attends.sum(axis=1)])), self._hold(attends.nonzero()[1].copy())
        shape = config.state_heads, self._columns + STRIP, config.head_size
        self._branches = self._hold(aligned(*shape)), self._hold(aligned(*shape, dtype=np.float64))

    def _normalise(self, norm: str) -> None:
        width = self._config.hidden_size
        self._normalise_parts(norm, self._hidden, self._inputs, width, width, parts=1)

    def _normalise_parts(self, norm: str, inputs: int, outputs: int, stride: int, width: int, parts: int) -> None:
        scales, epsilon = self._model.addresses[f"{norm}.weight"], _bits(self._config.rms_norm_eps)
        self._step(rows.normalise_row, self._rows, inputs, outputs, stride, scales, width, parts, epsilon)

    def _project(self, matrix: str, outputs: int) -> None:
        if not self._rows:
            return
        model, (panels, pairs, _) = self._model, self._model.tensors[matrix].shape
        height = math.ceil(self._rows / math.ceil(self._rows / TILE_ROWS))
        self._step(product.round_row, self._rows, self._inputs, self._tiles, height, pairs)
        operands = self._tiles, model.addresses[matrix], model.addresses.get(f"{matrix}.bias", 0), outputs
        self._step(product.multiply_panel, panels, *operands, self._rows, height, pairs, panels, model.runner.threads)

    def _add_projection(self, matrix: str) -> None:
        width = self._config.hidden_size
        self._project(matrix, self._outputs)
        self._step(rows.add_row, self._rows, self._hidden, self._outputs, width)

    def _place_and_store(self, layer: int) -> None:
        """Normalises the heads of queries and keys if the model does so, turns them, and keeps the states."""
        config, stride, size = self._config, self._qkv_width, self._config.head_size
        queries, keys = self._outputs, self._outputs + 4 * self._mixed_width
        if config.normalises_heads:
            part = f"model.layers.{layer}.self_attn"
            self._normalise_parts(f"{part}.q_norm", queries, queries, stride, size, config.num_attention_heads)
            self._normalise_parts(f"{part}.k_norm", keys, keys, stride, size, config.state_heads)
        if config.has_rope(layer):
            heads = config.num_attention_heads + config.state_heads
            self._step(rows.rotate_row, self._rows, queries, stride, heads, size // 2, *self._rope)
        states = self.states[layer].ctypes.data
        self._step(attention.store_states, self._rows, keys, stride, states, 2 * config.state_heads, self._tokens, size)

    def _attend(self, layer: int) -> None:
        heads, group, size = self._config.state_heads, self._config.group_size, self._config.head_size
        strips, tiles = math.ceil(self._columns / STRIP), math.ceil(self._rows * group / TILE_QUERIES)
        self._step(
            attention.gather_states, heads * strips, self._places, self._columns, layer, heads, size, *self._branches
        )
        self._step(
            attention.attend_tile,
            heads * tiles,
            *(self._outputs, self._inputs, self._rows, heads, group, size, _bits(size**-0.5)),
            *(self._prefix.arrays[0][layer].ctypes.data, self._prefix.length),
            *(*self._branches, self._columns, *self._paths),
        )

    def _step(self, kernel: Kernel, items: int, *arguments: int) -> None:
        self.steps.append((kernel, items, arguments))

    def _hold(self, array: NDArray[Any]) -> int:
        """Returns the address of an array, which lives as long as the plan."""
        assert array.flags.c_contiguous
        self._held.append(array)
        return int(array.ctypes.data)


def _bits(number: float) -> int:
    return int(np.float32(number).view(np.uint32))
