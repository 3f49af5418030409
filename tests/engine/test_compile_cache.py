"""The cache of machine code, tried on a tiny entry point in a copy of the package."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import trafficsim
from trafficsim.engine.jit import cache
from trafficsim.engine.jit.reporting import COMPILING, WAITING

pytestmark = pytest.mark.slow

PROBE = """
import sys
from trafficsim.engine.jit.kernel import entry_point
from trafficsim.engine.jit.reporting import reporting_compiles
from trafficsim.engine.trips.constant import ANSWER

@entry_point
def answer():
    return ANSWER

def tell(stage, done, total, told=set()):
    if stage not in told:
        told.add(stage)
        print(stage, flush=True)
        if "hold" in sys.argv:
            sys.stdin.readline()

with reporting_compiles(tell):
    print(answer())
"""
WITHOUT_NUMBA = """
import sys
import numpy as np
from trafficsim.engine.jit.kernel import entry_point

item = entry_point(lambda array, index: array[index])
print(item(np.arange(3), 2), "numba" in sys.modules)
try:
    item(np.arange(3), 3)
except IndexError as error:
    print(error)
import numba
print(numba.njit(lambda: 3)())
"""


class Checkout:
    def __init__(self, folder, kernels, stack):
        package = Path(trafficsim.__file__).parent
        shutil.copytree(
            package, folder / "trafficsim", ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copy
        )
        self.folder, self.kernels, self.stack = folder, kernels, stack
        (folder / "probe.py").write_text(PROBE)
        self.set_answer(1)

    def set_answer(self, answer):
        (self.folder / "trafficsim/engine/trips/constant.py").write_text(f"ANSWER = {answer}\n")

    def start(self, *words, **variables):
        process = subprocess.Popen(
            [sys.executable, "-B", self.folder / "probe.py", *words],
            env=os.environ | {"NUMBA_CACHE_DIR": str(self.kernels)} | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job's is ignored
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def start_until(self, stage, *words):
        process = self.start(*words)
        assert process.stdout.readline() == f"{stage}\n"
        return process

    def run(self, **variables):
        return rest_of(self.start(**variables))


def rest_of(process):
    return process.communicate()[0].splitlines()


@pytest.fixture
def checkout(tmp_path):
    with ExitStack() as stack:
        yield Checkout(tmp_path / "first", tmp_path / "kernels", stack)


def test_code_is_reused_by_another_checkout_until_any_engine_file_changes(checkout, tmp_path):
    assert checkout.run() == [COMPILING, "1"]
    other = Checkout(tmp_path / "second", checkout.kernels, checkout.stack)
    assert other.run() == ["1"]
    other.set_answer(2)
    assert other.run() == [COMPILING, "2"]


def test_code_is_not_reused_with_another_bounds_flag_cpu_or_entry_point(checkout):
    checkout.run()
    assert checkout.run(NUMBA_BOUNDSCHECK="0") == [COMPILING, "1"]
    assert checkout.run(NUMBA_CPU_NAME="generic") == [COMPILING, "1"]
    (checkout.folder / "probe.py").write_text(PROBE.replace("return ANSWER", "return -ANSWER"))
    assert checkout.run() == [COMPILING, "-1"]


def test_a_second_process_waits_for_the_first_and_compiles_nothing(checkout):
    first = checkout.start_until(COMPILING, "hold")
    second = checkout.start_until(WAITING)
    assert rest_of(first) == rest_of(second) == ["1"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_waiting_process_takes_over_from_one_that_is_stopped(checkout, ending):
    first = checkout.start_until(COMPILING, "hold")
    second = checkout.start_until(WAITING)
    first.send_signal(ending)
    assert first.wait() == -ending
    assert rest_of(second) == [COMPILING, "1"]


def test_ctrl_c_ends_a_wait(checkout):
    first = checkout.start_until(COMPILING, "hold")
    second = checkout.start_until(WAITING)
    second.send_signal(signal.SIGINT)
    assert second.wait() == -signal.SIGINT
    assert rest_of(first) == ["1"]


def test_stored_code_raises_its_errors_without_numba_which_can_still_compile_afterwards(checkout):
    (checkout.folder / "probe.py").write_text(WITHOUT_NUMBA)
    assert checkout.run() == ["2 True", "index is out of bounds", "3"]
    assert checkout.run() == ["2 False", "index is out of bounds", "3"]


def stored(built):
    return cache.stored_code(rest_of, "()", lambda: built)


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[:10],
        lambda whole: whole[:-1],
        lambda whole: bytes([whole[0] ^ 1]) + whole[1:],
        lambda whole: whole[:-1] + bytes([whole[-1] ^ 1]),
    ],
    ids=["empty", "cut early", "cut late", "flipped checksum", "flipped code"],
)
def test_a_damaged_file_is_built_again_once(tmp_path, monkeypatch, damage):
    monkeypatch.setattr(cache, "_build_folder", lambda: tmp_path)
    assert [stored(b"first"), stored(b"second")] == [b"first", b"first"]
    (path,) = tmp_path.glob("*.bin")
    path.write_bytes(damage(path.read_bytes()))
    assert [stored(b"third"), stored(b"fourth")] == [b"third", b"third"]


def test_a_cache_that_cannot_be_written_only_costs_a_compile(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(cache, "_build_folder", lambda: tmp_path / "file" / "kernels")
    assert [stored(b"first"), stored(b"second")] == [b"first", b"second"]


def test_a_compile_deletes_builds_that_have_long_been_unused_and_nothing_else(tmp_path, monkeypatch):
    old, recent, mixed = (tmp_path / (digit * 16) for digit in "abc")
    for folder in (old, recent, mixed, tmp_path / "another program"):
        folder.mkdir()
        (folder / f"advance-{'0' * 16}.bin").touch()
    (mixed / "notes.bin").touch()
    for folder in (old, mixed, tmp_path / "another program"):
        os.utime(folder, (0, 0))
    monkeypatch.setattr(cache, "_build_folder", lambda: tmp_path / "new")
    stored(b"code")
    assert {path.parent.name for path in tmp_path.glob("*/advance*")} == {recent.name, "another program"}
    assert not old.exists() and (mixed / "notes.bin").exists()
