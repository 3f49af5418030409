"""Reads a model's config.json, and checks that the model is of a kind that we can run."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PositiveFloat, PositiveInt, ValidationError

from trafficsim.errors import InputError

# Each is Llama with a change: biases in the attention; normalised queries and keys; some layers without rope.
ARCHITECTURES = ("llama", "qwen2", "qwen3", "smollm3")
SERVE_IT = (
    "Serve it instead. With Ollama, run `ollama pull NAME` and add --server http://127.0.0.1:11434 --model NAME. "
    "With vLLM, run `vllm serve {name} --host 127.0.0.1` and add --server http://127.0.0.1:8000"
)


class Llama3Scaling(BaseModel, frozen=True):
    """Llama 3.1 and later slow the rope's long waves down, to reach a longer context."""

    factor: PositiveFloat
    low_freq_factor: PositiveFloat
    high_freq_factor: PositiveFloat
    original_max_position_embeddings: PositiveInt


class ModelConfig(BaseModel, frozen=True):
    """The fields that we use, under the names that the file gives them."""

    model_type: str
    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt | None = None
    head_dim: PositiveInt | None = None
    max_position_embeddings: PositiveInt = 2048
    rms_norm_eps: PositiveFloat = 1e-6
    rope_theta: PositiveFloat = 10_000.0
    llama3_scaling: Llama3Scaling | None = None
    no_rope_layers: list[bool] | None = None  # SmolLM3's. Despite its name, true means that a layer has rope
    no_rope_layer_interval: PositiveInt = 4
    tie_word_embeddings: bool = False
    eos_token_id: int | list[int] | None = None

    @property
    def state_heads(self) -> int:
        """The number of key-value heads. Each serves a group of query heads."""
        return self.num_key_value_heads or self.num_attention_heads

    @property
    def group_size(self) -> int:
        return self.num_attention_heads // self.state_heads

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads

    @property
    def normalises_heads(self) -> bool:
        return self.model_type == "qwen3"

    @property
    def head(self) -> str:
        """The matrix that gives the logits."""
        return "model.embed_tokens" if self.tie_word_embeddings else "lm_head"

    @property
    def end_tokens(self) -> list[int]:
        return [self.eos_token_id] if isinstance(self.eos_token_id, int) else self.eos_token_id or []

    def has_rope(self, layer: int) -> bool:
        if self.model_type != "smollm3":
            return True
        return self.no_rope_layers[layer] if self.no_rope_layers else (layer + 1) % self.no_rope_layer_interval != 0

    def rope_rad_per_token(self) -> NDArray[np.float64]:
        """Returns how fast each pair of a head's dimensions turns."""
        speeds = self.rope_theta ** -(np.arange(0, self.head_size, 2) / self.head_size)
        if scaling := self.llama3_scaling:
            turns = speeds * scaling.original_max_position_embeddings / math.tau
            kept = np.interp(turns, (scaling.low_freq_factor, scaling.high_freq_factor), (0, 1))
            speeds = speeds * (kept + (1 - kept) / scaling.factor)
        return np.asarray(speeds)

    def tensor_shapes(self) -> dict[str, tuple[int, ...]]:
        """Returns the shape of every tensor that the weights must hold. A projection may also have a bias."""
        hidden, inner = self.hidden_size, self.intermediate_size
        queries, keys = self.num_attention_heads * self.head_size, self.state_heads * self.head_size
        in_a_layer = {
            "input_layernorm": (hidden,),
            "self_attn.q_proj": (queries, hidden),
            "self_attn.k_proj": (keys, hidden),
            "self_attn.v_proj": (keys, hidden),
            "self_attn.o_proj": (hidden, queries),
            "post_attention_layernorm": (hidden,),
            "mlp.gate_proj": (inner, hidden),
            "mlp.up_proj": (inner, hidden),
            "mlp.down_proj": (hidden, inner),
        }
        if self.normalises_heads:
            in_a_layer |= {"self_attn.q_norm": (self.head_size,), "self_attn.k_norm": (self.head_size,)}
        shapes = {"model.embed_tokens.weight": (self.vocab_size, hidden), "model.norm.weight": (hidden,)}
        if not self.tie_word_embeddings:
            shapes["lm_head.weight"] = (self.vocab_size, hidden)
        for layer in range(self.num_hidden_layers):
            shapes |= {f"model.layers.{layer}.{part}.weight": shape for part, shape in in_a_layer.items()}
        return shapes


def unusable(name: str, cause: object) -> InputError:
    """Returns the one-line error for a model that the user must mend or replace."""
    return InputError(f"Can't use the model {name}: {' '.join(str(cause).split()).rstrip('.')}.")


def read_json(name: str, path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise unusable(name, f"{path} is cut off or unreadable ({error})") from error
    if not isinstance(fields, dict):
        raise unusable(name, f"{path} doesn't hold a JSON object")
    return fields


def read_config(name: str, path: Path) -> ModelConfig:
    fields = read_json(name, path)
    # Newer files keep the rope's base and its scaling together.
    rope = fields.get("rope_scaling") or fields.get("rope_parameters") or {}
    if not isinstance(rope, dict):
        raise unusable(name, f"config.json has unreadable rope settings, {rope!r}")
    fields |= {key: rope[key] for key in ("rope_theta", "partial_rotary_factor") if key in rope}
    if feature := _unsupported_feature(fields, rope):
        raise unusable(
            name, f"it uses {feature}, which the embedded model doesn't implement. {SERVE_IT.format(name=name)}"
        )
    fields["llama3_scaling"] = rope if _scaling_of(rope) == "llama3" else None
    try:
        config = ModelConfig.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise unusable(name, f"config.json, {problem['loc'][-1]}: {problem['msg']}") from error
    if config.num_attention_heads % config.state_heads or config.head_size % 2:
        raise unusable(name, "the numbers and the size of the heads in config.json don't fit together")
    if config.no_rope_layers and len(config.no_rope_layers) < config.num_hidden_layers:
        raise unusable(name, "config.json, no_rope_layers: it lists too few layers")
    return config


def _scaling_of(rope: dict[str, Any]) -> Any:
    return rope.get("rope_type", rope.get("type", "default"))


def _unsupported_feature(fields: dict[str, Any], rope: dict[str, Any]) -> str | None:
    if fields.get("model_type") not in ARCHITECTURES:
        return f"the architecture {fields.get('model_type')!r} (not one of {', '.join(ARCHITECTURES)})"
    if (scaling := _scaling_of(rope)) not in ("default", "llama3"):
        return f"rope scaling ({scaling})"
    if fields.get("rope_interleaved") or fields.get("partial_rotary_factor", 1) != 1:
        return "an interleaved or partial rope"
    if fields.get("sliding_window") and fields.get("use_sliding_window", True):
        return "a sliding window"
    if fields.get("hidden_act", "silu") != "silu":
        return f"the activation {fields['hidden_act']!r}"
    if fields.get("quantization_config"):
        return "weights that are already quantised"
    return None
