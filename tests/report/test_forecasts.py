import numpy as np
import pytest

import olframe
from olframe.report import ForecastRecorder

SQUARE = olframe.resolve("losses", "square")


def own(recorder, name):
    return [stretch for stretch in recorder.stretches() if stretch.name == name]


@pytest.mark.parametrize("page", [5000, 700, 333])
def test_a_long_table_is_summed_exactly_in_bounded_memory(page):
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(5000, 2)), generator.normal(size=5000)
    weights = generator.dirichlet([1, 1], 5000)
    mixed, recorder = (weights * x).sum(axis=1), ForecastRecorder("ab", SQUARE)
    for start in range(0, 5000, page):
        rows = slice(start, start + page)
        recorder.add(olframe.Batch(x[rows], y[rows]), mixed[rows], weights[rows], range(5000)[rows])
    recorder.add_oracle("zero", y**2)
    a = own(recorder, "a")
    assert [(it.last_row, it.time) for it in a] == [(t, str(t - 1)) for t in range(8, 5001, 8)]
    for values, expected in [
        ([it.mean_weight for it in a], weights[:, 0] / 8),
        ([it.mean_contribution for it in a], weights[:, 0] * x[:, 0] / 8),
        ([it.total_residual for it in a], y - x[:, 0]),
        ([it.total_loss for it in own(recorder, "mix")], (mixed - y) ** 2),
        ([it.total_loss for it in own(recorder, "zero")], y**2),
    ]:
        np.testing.assert_allclose(values, expected.reshape(-1, 8).sum(axis=1))


def test_a_sleeper_counts_as_the_mean_of_those_awake_and_blank_rows_count_for_nothing():
    nan = np.nan
    x = [[1, 3, nan], [nan, nan, nan], [9, 9, 9]]
    recorder = ForecastRecorder("abc", SQUARE)
    weights = np.array([[1, 0, 0], [nan, nan, nan], [1, 0, 0]])
    recorder.add(olframe.Batch(x, [0, 5, nan]), np.array([1, nan, 9]), weights)
    losses = {row.name: row.loss for row in recorder.mean_losses()}
    assert losses == {"a": 1, "b": 9, "c": 4, "mix": 1, "uniform mean": 4}
