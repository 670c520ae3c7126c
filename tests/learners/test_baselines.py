import numpy as np
import pytest

import olframe
from olframe.engine.player import Pass, Player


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


def test_experts_of_a_quantile_are_mixed_and_not_corrected():
    rng = np.random.default_rng(0)
    level, loss = rng.normal(0, 5, 1000), olframe.resolve("losses", "pinball:tau=0.9")
    x, y = level[:, None] + [1.28, 4.0, -1.0], level + rng.normal(size=1000)
    game = olframe.Game(
        dim=3, domain=olframe.Simplex(), loss=loss, experts=True, quantile_experts=True
    )
    player = Player(olframe.resolve("learners", "auto"), game)
    (played := Pass(player, olframe.Batch(x, y))).play(0, 1000)
    assert played.losses.mean() < 1.05 * loss.value(x[:, 0], y).mean()
    assert player.kept().min() >= 0 == player.bias()
