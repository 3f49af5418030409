"""What the compiler promises of kernels. These tests hold our uses of numba's private parts."""

import gc
from typing import NamedTuple

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trafficsim
from trafficsim.engine.engine import FIRST_TABLE_SIZE
from trafficsim.engine.jit import cache
from trafficsim.engine.jit.kernel import Array, Records, by_pointer, entry_point, kernel, phase, record, specialised
from trafficsim.engine.jit.reporting import COMPILING, reporting_compiles
from trafficsim.engine.jit.worklist import SPARE_SLOTS, note_having, note_lacking
from trafficsim.policies.drivers.builtin import rule


@pytest.fixture
def uncached(monkeypatch):
    monkeypatch.setattr(cache, "stored_code", lambda function, signature, build: build())


@by_pointer
class Inner(NamedTuple):
    rows: Records
    is_on: bool


@by_pointer
class Outer(NamedTuple):
    scale: float
    inner: Inner
    grid: Array


def test_a_kernel_cannot_allocate(uncached):
    @kernel
    def allocate():
        return len(np.zeros(3))

    with pytest.raises(numba.TypingError, match="NRT"):
        entry_point(lambda: allocate())()


@pytest.mark.parametrize("mark", [kernel, phase])
def test_tests_run_with_bounds_checks(uncached, mark):
    item = mark(lambda array, index: array[index])
    read = entry_point(lambda array, index: item(array, index))
    assert [read(np.arange(3), index) for index in (0, 2, -1, -3)] == [0, 2, 2, 0]
    for index in (3, -4, np.uint32(3)):
        with pytest.raises(IndexError):
            read(np.arange(3), index)


def test_dividing_by_zero_gives_infinity(uncached):
    assert entry_point(lambda length: 1.0 / length)(0.0) == np.inf


@pytest.mark.parametrize("columns", [slice(None), slice(None, None, 2)], ids=["contiguous", "strided"])
def test_a_phase_reads_and_writes_through_a_tuple_passed_by_pointer(uncached, columns):
    @phase
    def fill(outer, row):
        outer.inner.rows[row].total = outer.scale * outer.grid[row][1] + outer.grid[row, 0] * outer.inner.is_on

    @entry_point
    def fill_all(outer):
        for row in range(len(outer.inner.rows)):
            fill(outer, row)
        return outer.grid.size

    rows, grid = np.zeros(2, record(flag=np.uint8, total=np.float64)), np.arange(8).reshape(2, 4)[:, columns]
    outer = Outer(0.5, Inner(rows, True), grid)
    assert fill_all(outer) == grid.size
    assert list(rows["total"]) == list(0.5 * grid[:, 1] + grid[:, 0])
    specialised(fill_all, outer)(outer._replace(scale=2.0, inner=Inner(rows, False)))
    assert list(rows["total"]) == list(2.0 * grid[:, 1])


def test_an_entry_point_is_compiled_for_each_type_of_argument(uncached):
    last = entry_point(lambda array: array[-1])
    assert [last(array) for array in (np.arange(4), np.arange(4) / 2, np.arange(4)[::2])] == [3, 1.5, 2]


def test_a_compile_counts_its_functions_and_a_second_call_reports_nothing(uncached):
    double = kernel(lambda number: 2 * number)
    quadruple = phase(lambda number: double(double(number)))
    answer, reports = entry_point(lambda: quadruple(1) + quadruple(2)), []
    with reporting_compiles(lambda *report: reports.append(report)):
        assert answer() == 12
    *during, last = reports
    stage, first, total = during[0]
    assert sorted(set(during)) == [(COMPILING, first + more, total) for more in range(3)]
    assert last == (stage, total, total)
    with reporting_compiles(lambda *report: pytest.fail(f"It reported {report}.")):
        assert answer() == 12


@pytest.mark.parametrize("reports_before", range(4))
def test_progress_can_cancel_a_compile_and_the_next_call_finishes_it(uncached, reports_before):
    class CancelledError(Exception):
        pass

    def cancel(*report):
        if next(countdown) == 0:
            raise CancelledError

    double = kernel(lambda number: 2 * number)
    quadruple = phase(lambda number: double(double(number)))
    answer, countdown = entry_point(lambda: quadruple(3)), iter(range(reports_before, -1, -1))
    with pytest.raises(CancelledError), reporting_compiles(cancel):
        answer()
    assert gc.isenabled()
    assert answer() == 12


def test_the_table_grows_without_changing_a_run():
    def drive(situation):
        return rule(situation)

    many = trafficsim.run(driver=drive, settings={"driver.memory": 3}, save=False).summary
    assert many["situations"] > FIRST_TABLE_SIZE
    assert many["state_hash"] == trafficsim.run(driver="rule", save=False).summary["state_hash"]


@entry_point
def list_both(concerns, mask, first, end, having, lacking):
    return note_having(mask, concerns, first, end, having, 0), note_lacking(mask, concerns, first, end, lacking, 0)


@given(st.lists(st.integers(0, 7), max_size=40), st.integers(1, 7), st.integers(0, 40))
def test_slots_are_listed_by_their_concerns_eight_at_a_time(flags, mask, first):
    concerns = np.array(flags + [mask, 0] * (SPARE_SLOTS // 2), np.int32)
    having, lacking = np.zeros((2, len(concerns)), np.uint32)
    counts = list_both(concerns, mask, first, len(flags), having, lacking)
    assert having[: counts[0]].tolist() == [slot for slot in range(first, len(flags)) if flags[slot] & mask]
    assert lacking[: counts[1]].tolist() == [slot for slot in range(first, len(flags)) if not flags[slot] & mask]


def test_a_copied_record_and_its_fields_are_known_to_overlap(uncached):
    @entry_point
    def copy_between(rows, one, other):
        rows[other].total = 1.0
        before = rows[one].total
        rows[one] = rows[2]
        return before, rows[other].total

    rows = np.array([(0, 0.0), (0, 0.0), (0, 5.0)], record(flag=np.uint8, total=np.float64))
    assert copy_between(rows, 0, 0) == (1, 5)


def test_tests_run_with_bounds_checks_on_each_axis(uncached):
    read = entry_point(lambda grid, row, column: grid[row, column])
    grid = np.arange(6).reshape(2, 3)
    assert [read(grid, *place) for place in [(1, 0), (-1, -1)]] == [3, 5]
    for place in [(0, 3), (2, 0)]:
        with pytest.raises(IndexError):
            read(grid, *place)
