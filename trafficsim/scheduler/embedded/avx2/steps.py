"""Compiles the kernels, and runs a list of steps on threads, without Python's lock.

A step is a kernel, its arguments and a number of items. Each thread takes the next item until none is left, so one
that the system holds up delays the others by no more than its item. They then sleep.
"""

import ctypes
import inspect
import math
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from trafficsim.scheduler.embedded.avx2 import attention, product, rows
from trafficsim.scheduler.embedded.avx2.assembler import LONG, Code, Number, Tensor, Variable, link
from trafficsim.scheduler.embedded.cancellation import CancelToken

Kernel = Callable[..., None]  # takes the code, an item's number, the thread's scratch memory, then a step's arguments
KERNELS: tuple[Kernel, ...] = (
    *(product.round_row, product.multiply_panel),
    *(rows.add_row, rows.normalise_row, rows.rotate_row, rows.gate_row),
    *(attention.store_states, attention.gather_states, attention.attend_tile),
)
TAKEN, DONE, ITEMS, FUNCTION, ARGUMENTS, STEP_FIELDS = 0, 1, 2, 3, 4, 24
SPINS = 5000  # for another thread's last item: about 0.1 ms, which is longer than most items
SLEEP_S = 0.0001
ALIGNMENT = 64  # bytes: a vector that straddles two cache lines is slow to read


def aligned(*shape: int, dtype: Any = np.float32) -> NDArray[Any]:
    """As `np.zeros`."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    space = np.zeros(size + ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, space, offset=-space.ctypes.data % ALIGNMENT)


class StepRunner:
    def __init__(self, threads: int) -> None:
        self.threads, self._helpers = threads, ThreadPoolExecutor(threads, "embedded-kernels")
        weakref.finalize(self, self._helpers.shutdown, wait=False)
        self._functions = {kernel: _compiled().get_function_address(kernel.__name__) for kernel in KERNELS}
        self._run = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)(_compiled().get_function_address("run"))

    def run(self, steps: Sequence[tuple[Kernel, int, Sequence[int]]], scratch_bytes: int, stop: CancelToken) -> None:
        """Once this returns or raises, no thread uses the steps' memory."""
        table, is_cancelled = aligned(len(steps), STEP_FIELDS, dtype=np.int64), np.zeros(1, np.int64)
        for fields, (kernel, items, arguments) in zip(table, steps, strict=True):
            fields[ITEMS : ARGUMENTS + len(arguments)] = items, self._functions[kernel], *arguments

        def work(scratch: NDArray[Any]) -> None:
            step, addresses = 0, [array.ctypes.data for array in (table, scratch, is_cancelled)]
            while (step := self._run(*addresses, step, len(table))) < len(table) and not is_cancelled[0]:
                while table[step, DONE] < table[step, ITEMS] and not is_cancelled[0]:
                    time.sleep(SLEEP_S)

        own, *others = (aligned(scratch_bytes, dtype=np.uint8) for _ in range(self.threads))
        with stop.interrupting(lambda: is_cancelled.fill(1)):
            helping = list[Future[None]]()
            try:
                helping += (self._helpers.submit(work, scratch) for scratch in others)
                work(own)
            finally:
                is_cancelled.fill(1)
                if (table[:, DONE] < table[:, ITEMS]).any():  # else a helper that lags finds nothing to do
                    wait(helping)


@cache
def _compiled() -> Any:
    module = ir.Module()
    for kernel in KERNELS:
        code = Code(module, kernel.__name__, arguments=3)
        item, scratch, step = code.arguments
        count = len(inspect.signature(kernel).parameters) - 3
        kernel(code, item, scratch, *(Tensor(step, LONG)[ARGUMENTS + index] for index in range(count)))
        code.leave()
    _write_run(Code(module, "run", arguments=5), code.builder.function.type)
    return link(module)


def _write_run(code: Code, kernel_type: ir.Type) -> None:
    """Works from a step on. It returns the step that it has reached: at the end, if cancelled, or to sleep."""
    table, scratch, is_cancelled, first, count = code.arguments
    steps, builder = Tensor(table, LONG, STEP_FIELDS), code.builder

    def count_one(field: int) -> Number:
        return Number(code, builder.atomic_rmw("add", steps.pointer(step, field), LONG(1), "acq_rel"))

    def latest(pointer: Any) -> Number:
        return Number(code, builder.load_atomic(pointer, "acquire", 8))

    with code.loop(count, start=first) as step:
        with code.only_if(latest(Tensor(is_cancelled, LONG).pointer(0)) > 0):
            code.leave(step)
        items, item, spins = steps[step, ITEMS], Variable(count_one(TAKEN)), Variable(step.like(0))
        with code.as_long_as(lambda: item < items):
            function = builder.inttoptr(steps[step, FUNCTION].value, kernel_type)
            builder.call(function, [item.value, scratch.value, steps.address(step).value])
            count_one(DONE)
            item.set(count_one(TAKEN))
        with code.as_long_as(lambda: latest(steps.pointer(step, DONE)) < items):
            with code.only_if(spins > SPINS):
                code.leave(step)
            code.intrinsic("x86.sse2.pause", ir.VoidType())
            spins.set(spins + 1)
    code.leave(count)
