"""llama.cpp's server on one thread, with the same weights in its own 8-bit format, Q8_0."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (teaches numpy bfloat16)
import numpy as np
from safetensors.numpy import load_file

from trafficsim import TrafficsimError
from trafficsim.scheduler.embedded.checkpoint import Checkpoint
from trafficsim.scheduler.messages import Question, Reply

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
OPTIONS = "--threads 1 --parallel 1 --ctx-size 2048 --cache-ram 0 --offline --no-webui --host 127.0.0.1"


def missing() -> list[str]:
    packages = [f"the package {name}" for name in ("gguf", "psutil") if not find_spec(name)]
    return packages + ["llama-server on the PATH"] * (not shutil.which("llama-server"))


class LlamaCpp:
    """It keeps the last prompt's states, and reuses what the next has in common with it."""

    def __init__(self, checkpoint: Checkpoint, folder: Path) -> None:
        import psutil

        write_gguf(checkpoint, weights := folder / "model.gguf")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        command = ["llama-server", "--model", weights, "--port", str(self._port), *OPTIONS.split()]
        self._server = psutil.Popen(
            command, env=os.environ | ONE_THREAD, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        self._counted_s, self._opener = 0.0, urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def reply(self, questions: Sequence[Question]) -> tuple[list[Reply], float]:
        """Returns the replies, and the CPU time since the last. For a choice it only writes the likeliest token."""
        replies = []
        for question in questions:
            asked = {"prompt": question.prefix + question.text, "n_predict": question.write_tokens or 1}
            answer = self._complete(asked | {"temperature": 0, "stop": ["\n"]})
            written = answer["tokens_predicted"] - (answer["stop_type"] != "limit")  # an ending counts for neither
            replies.append(Reply(answer["content"], completion_tokens=written))
        before_s, self._counted_s = self._counted_s, sum(self._server.cpu_times()[:2])
        return replies, self._counted_s - before_s

    def close(self) -> None:
        self._server.kill()
        self._server.wait()

    def _complete(self, fields: dict[str, Any]) -> Any:
        request = urllib.request.Request(f"http://127.0.0.1:{self._port}/completion", json.dumps(fields).encode())
        for _ in range(120):
            try:
                with self._opener.open(request) as response:
                    return json.load(response)
            except OSError:  # it is still loading
                if self._server.poll() is not None:
                    break
                time.sleep(0.5)
        raise TrafficsimError("llama-server doesn't answer.")


def write_gguf(checkpoint: Checkpoint, path: Path) -> None:
    """For SmolLM2 only."""
    import gguf

    config, tokenizer = checkpoint.config, json.loads(checkpoint.tokenizer_file.read_bytes())
    writer, vocabulary = gguf.GGUFWriter(path, "llama"), tokenizer["model"]["vocab"]
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.state_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_theta)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_merges(
        [each if isinstance(each, str) else " ".join(each) for each in tokenizer["model"]["merges"]]
    )
    writer.add_eos_token_id(config.end_tokens[0])
    writer.add_add_bos_token(False)
    names, q8 = (
        gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers),
        gguf.GGMLQuantizationType.Q8_0,
    )
    for file in set(checkpoint.tensor_files.values()):
        for name, stored in load_file(file).items():
            tensor, its_name = stored.astype(np.float32), names.get_name(name, try_suffixes=[".weight"])
            if name.endswith(("q_proj.weight", "k_proj.weight")):  # its rope turns neighbours, not a head's halves
                tensor = (
                    tensor.reshape(-1, 2, config.head_size // 2, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
                )
            if tensor.ndim == 1:
                writer.add_tensor(its_name, tensor)
            else:
                writer.add_tensor(its_name, gguf.quantize(tensor, q8), raw_dtype=q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
