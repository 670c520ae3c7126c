"""`simd` compiled and in Python, against NumPy."""

import numpy as np
import pytest

import olframe
from olframe import exp, jit, simd

MODES = pytest.mark.parametrize("interpreted", [False, True])


@olframe.kernel
def _arithmetic(x, y, out):
    for k in range(0, len(x), simd.WIDTH):
        a, b = simd.load_rest(x, k), simd.load_rest(y, k)
        kept = total = a * 2 - 1 / (3 + b**2)
        total += (a < b) * -a
        simd.store(out[0], k, kept)
        simd.store(out[1], k, total)
        simd.store(out[2], k, simd.where((a >= 0) & ~(b > 1) | (a == b), simd.sqrt(abs(a)), 7))
        simd.store(out[3], k, simd.minimum(a, 0.5) + simd.maximum(b, a) + simd.lanes())
        simd.store(out[4], k, exp(200 * a))


@MODES
@pytest.mark.parametrize("length", [1, 8, 21])
def test_vectors_reckon_as_numpy_does(length, interpreted):
    (x, y), out = np.random.default_rng(length).normal(size=(2, length)), np.zeros((5, 24))
    with jit.interpreted(interpreted):
        _arithmetic(x, y, out)
    first = x * 2 - 1 / (3 + y**2)
    expected = [
        first,
        first - (x < y) * x,
        np.where((x >= 0) & (y <= 1), np.sqrt(np.abs(x)), 7),
        np.minimum(x, 0.5) + np.maximum(x, y) + np.arange(length) % 8,
        np.exp(200 * x),
    ]
    np.testing.assert_allclose(out[:, :length], expected, rtol=1e-14)
    # Past the end, the loads gave zeros.
    assert np.all(out[0, length : olframe.padded(length)] == -1 / 3)


@olframe.kernel
def _reductions(x):
    vector = simd.load(x, 3)
    signs = simd.some(vector > 9), simd.some(vector < 0)
    return simd.total(vector), simd.least(vector), simd.largest(vector), *signs


@MODES
def test_reductions_see_all_lanes_and_no_more(interpreted):
    x = np.array([99, 99, 99, 1, 2, -3, 4, 5, 6, 7, 8, 99], float)
    with jit.interpreted(interpreted):
        assert _reductions(x) == (30, -3, 8, False, True)


@olframe.kernel
def _add_lane_numbers(table, rows):
    simd.scatter(table, rows, 1, 2, simd.gather(table, rows, 1, 0) + simd.lanes())


@MODES
def test_the_first_lane_counts_where_a_row_repeats(interpreted):
    table = np.outer(100.0 * np.arange(7), [1, 0, 0])
    with jit.interpreted(interpreted):
        _add_lane_numbers(table, np.array([6, 3, 0, 5, 1, 2, 0, 0, 0], np.uint32))
    assert table[:, 2].tolist() == [1, 103, 204, 300, 0, 502, 0]


def test_python_may_call_kernels_that_take_or_give_vectors():
    assert exp(0.0) == 1
    assert exp(simd.lanes()).tolist() == pytest.approx(np.exp(np.arange(8)))
    values, presences = olframe.DenseRow(np.arange(10.0), np.ones(10)).vectors(8)
    assert (values + presences).tolist() == [9, 10, 0, 0, 0, 0, 0, 0]
