"""Runs an 8-bit model with machine code of our own, on CPUs with AVX2, where that is faster than onnxruntime's.

It rounds at the same places and sums in the same order as onnxruntime does on those CPUs, so the two give the same
bits and share their stored answers. Nearly right wouldn't do: 8-bit arithmetic magnifies a difference in a float's
last digit into whole percents of a probability.

`assembler` is the little language in which `product`, `attention` and `rows` write their kernels. `steps` runs a list
of kernels on threads, `network` makes that list for a pass, and `conversion` lays out the weights.
"""

from functools import cache

import llvmlite.binding as llvm

from trafficsim.scheduler.embedded.checkpoint import Checkpoint


@cache
def cpu_features() -> frozenset[str]:
    try:
        return frozenset(name for name, is_there in llvm.get_host_cpu_features().items() if is_there)
    except RuntimeError:  # LLVM can't tell
        return frozenset()


def suits_cpu() -> bool:
    """With AVX-512 or VNNI, and on other architectures, onnxruntime has better instructions for the job."""
    return cpu_features() >= {"avx2", "fma"} and cpu_features().isdisjoint({"avx512f", "avxvnni"})


def suits(checkpoint: Checkpoint) -> bool:
    """The kernels work on whole vectors and whole pairs of blocks."""
    config = checkpoint.config
    widths = config.hidden_size, config.intermediate_size, config.num_attention_heads * config.head_size
    has_even_sizes = config.head_size in range(16, 129, 16) and all(width % 64 == 0 for width in widths)
    return checkpoint.bits == 8 and has_even_sizes and suits_cpu()
