"""The structs that Python and compiled code share."""

import copy
import pickle

import numba
import numpy as np
import pytest

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.jit.lowering import NarrowFieldError
from cellular_dsa_env.jit.structs import Cell, Struct


class Meter(Struct):
    count: int = 0
    level: float = 0.0
    on: bool = False
    readings: Floats32


class Bag(Struct):
    pass


@numba.njit
def tick(meter):
    meter.count += 1
    meter.level += meter.readings[1]
    meter.on = not meter.on
    meter.readings[0] += 1


def meter(**fields):
    return Meter(**{"readings": np.array([0, 0.5], np.float32)} | fields)


def test_both_sides_see_each_others_changes():
    one = meter(count=2**62)
    one.level = 1
    tick(one)
    assert (one.count, one.level, one.on, one.readings[0]) == (2**62 + 1, 1.5, True, 1)


def test_a_field_has_its_declared_type_whatever_it_is_given():
    one = meter(count=np.int8(3), level=2, on=np.True_)
    assert [type(each) for each in (one.count, one.level, one.on)] == [int, float, bool]
    assert numba.typeof(one) == numba.typeof(meter())


@pytest.mark.parametrize(
    "fields", [{"count": 0.5}, {"count": 2**63}, {"readings": np.zeros(2)}, {"colour": 1}]
)
def test_what_does_not_fit_is_refused_by_name(fields):
    with pytest.raises(TypeError, match=next(iter(fields))):
        meter(**fields)


def test_a_missing_field_and_an_unlike_replacement_are_refused():
    with pytest.raises(TypeError, match="readings"):
        Meter()
    with pytest.raises(TypeError, match="readings"):
        meter().readings = np.zeros((2, 2), np.float32)
    with pytest.raises(TypeError, match="one type"):
        Bag(all=(meter(), Bag()))


def test_compiled_code_may_not_cut_a_number_to_fit():
    @numba.njit
    def halve(meter):
        meter.count = 0.5

    with pytest.raises(NarrowFieldError, match="count"):
        halve(meter())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_has_memory_of_its_own(clone):
    one = meter(count=4)
    twin = clone(one)
    tick(twin)
    assert (one.count, one.readings[0], twin.count, twin.readings[0]) == (4, 0, 5, 1)


def test_views_and_cells_are_changed_where_they_lie():
    @numba.njit
    def mark(bag):
        bag.column[0] = 1
        bag.turned[0, 1] = 2
        bag.cell += 1

    table, cell = np.zeros((3, 2)), Cell(0)
    for _ in range(2):
        mark(Bag(column=table[::-1, 1], turned=table.T, cell=cell))
    assert (table.tolist(), cell.number) == ([[0, 0], [2, 0], [0, 1]], 2)
