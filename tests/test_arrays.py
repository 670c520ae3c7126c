import numpy as np
import pytest

import olframe


def test_zeros_start_on_a_cache_line():
    assert all(olframe.zeros(rows, 3).ctypes.data % 64 == 0 for rows in range(1, 20))


def test_exp_is_accurate_over_its_whole_range():
    points = np.random.default_rng(0).uniform(-708, 709, 2000) / np.tile([1, 1000], 1000)
    assert [olframe.exp(x) for x in points] == pytest.approx(np.exp(points), rel=5e-16, abs=0)
    assert (olframe.exp(0.0), olframe.exp(-709.0), olframe.exp(-np.inf)) == (1, 0, 0)


@pytest.mark.parametrize("shift", [-10, 0, 10])
def test_maxima(shift):
    values = np.random.default_rng(0).normal(shift, 1, 37)
    assert olframe.largest(np.append(values, -np.inf)) == values.max()
    assert olframe.largest_magnitude(values) == np.abs(values).max()
