import numpy as np
import pytest

import olframe


def test_the_plain_combinations_are_their_formulas():
    rng = np.random.default_rng(0)
    y = rng.normal(size=200)
    x = y[:, None] + rng.normal(size=(200, 5)) * [1, 2, 3, 0.5, 1]
    x[1:, 1:][rng.random((199, 4)) < 0.2] = np.nan
    squares = (x - y[:, None]) ** 2
    inverse = np.cumsum(~np.isnan(x), axis=0) / np.nancumsum(squares, axis=0)
    weights = np.vstack([np.ones(5), inverse[:-1]]) * ~np.isnan(x)
    formulas = {
        "mean": np.nanmean(x, axis=1),
        "median": np.nanmedian(x, axis=1),
        "inverse-mse": np.nansum(weights * x, axis=1) / weights.sum(axis=1),
    }
    for name, expected in formulas.items():
        assert olframe.aggregate(x, y, name, "absolute").predictions == pytest.approx(expected)
