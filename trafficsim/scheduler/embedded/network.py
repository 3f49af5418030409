"""Runs one forward pass through a converted graph, in onnxruntime."""

import math
from pathlib import Path

import numpy as np
import onnxruntime

from trafficsim.scheduler.embedded.cancellation import CancelToken
from trafficsim.scheduler.embedded.config import ModelConfig
from trafficsim.scheduler.embedded.passes import Floats, ForwardPass, PrefixStates, Transformer

FATAL_ONLY = 4  # onnxruntime's log level: it raises its errors too, and would log each interrupted pass
# onnxruntime may split a wider product among threads, and then sums it in an order that depends on the batch.
STRIP_COLUMNS = 16


class OnnxTransformer(Transformer):
    def __init__(self, graph: Path, config: ModelConfig, threads: int, stop: CancelToken) -> None:
        super().__init__(config)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = FATAL_ONLY
        options.enable_mem_pattern = False  # hardly two passes have the same shape
        options.add_session_config_entry(
            "session.intra_op.allow_spinning", "0"
        )  # on a busy machine it doubles the time
        with stop.interrupting(lambda: options.set_load_cancellation_flag(True)):
            self._session = onnxruntime.InferenceSession(
                graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )

    def as_prefix_states(self, states: Floats) -> PrefixStates:
        keys, values = states[:, 0], states[:, 1]
        strips = values.reshape(*values.shape[:-1], -1, math.gcd(values.shape[-1], STRIP_COLUMNS))
        return PrefixStates(states.shape[3], (keys.swapaxes(2, 3).copy(), strips.swapaxes(2, 3).copy()))

    def run(
        self, work: ForwardPass, prefix: PrefixStates | None, node_states: Floats, stop: CancelToken
    ) -> tuple[Floats, Floats]:
        if len(work.tokens) == 1:  # one row takes another kernel, which rounds differently, so add a copy
            twice = np.pad(work.attends, ((0, 0), (0, 1))).repeat(2, axis=0)
            work = ForwardPass([*work.tokens] * 2, [*work.positions] * 2, work.seen, twice, work.wanted)
            logits, states = self.run(work, prefix, node_states, stop)
            return logits, states[:, :, :, :1]

        attends = np.insert(work.attends, 0, prefix is not None, axis=1)
        # The graph needs a prefix, so for want of one a blank is masked out.
        trunk_keys, trunk_values = (prefix or self.as_prefix_states(self.blank_states(1))).arrays
        cos, sin = self.rope(work.positions)
        inputs = {
            "tokens": np.array(work.tokens, np.int64),
            "seen": np.array(work.seen, np.int64),
            "wanted": np.array(work.wanted, np.int64),
            "cos": cos[np.newaxis],
            "sin": sin[np.newaxis],
            "mask": np.where(attends, 0.0, -np.inf).repeat(self.config.group_size, axis=0),
        }
        for layer, (keys, values) in enumerate(node_states):
            inputs[f"trunk_keys.{layer}"] = trunk_keys[layer]
            inputs[f"trunk_values.{layer}"] = trunk_values[layer]
            inputs[f"node_keys.{layer}"] = keys
            inputs[f"node_values.{layer}"] = values

        options = onnxruntime.RunOptions()
        options.log_severity_level = FATAL_ONLY
        with stop.interrupting(lambda: setattr(options, "terminate", True)):
            logits, *by_layer = self._session.run(None, inputs, options)
        return logits, np.stack(by_layer).reshape(-1, 2, *by_layer[0].shape)
