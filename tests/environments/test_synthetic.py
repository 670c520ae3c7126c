import numpy as np
import pytest
from scipy.optimize import approx_fprime

import olframe
from tests.recording import Recording

RNG = np.random.default_rng(0)
WITH_RISK = [
    *(
        f"sparse-iid:dim=7,design={design}"
        for design in ("gaussian", "correlated", "collinear", "bounded")
    ),
    *(
        f"sparse-iid:dim=7,correlation=-0.6,loss={loss}"
        for loss in ("absolute", "pinball:tau=0.8", "huber")
    ),
    "sparse-iid:dim=7,sparsity=2,tail=0.3,norm=4,loss=logistic,design=correlated",
    "median:sd=2",
    "iid-experts:dim=5,good=2",
    "random-signs:bias=0.3",
]


@pytest.mark.parametrize("env", WITH_RISK)
def test_the_declared_risk_is_the_mean_loss(env):
    played = Recording("ogd", env, 100_000)
    risk, point = played.world.risk, RNG.normal(0, 0.5, played.game.dim)
    losses = played.game.loss.value(played.x @ point, played.y)
    assert risk.values(point[None])[0] == pytest.approx(losses.mean(), abs=4 * losses.std() / 316)
    slopes = approx_fprime(point, lambda at: risk.values(at[None])[0])
    assert risk.gradient(point) == pytest.approx(slopes, abs=2e-3 if "huber" in env else 1e-5)


def test_the_default_truth_is_sparse_and_on_the_sphere():
    world = olframe.resolve("environments", "sparse-iid").open(3)
    assert (world.game.dim, np.count_nonzero(world.truth)) == (500, 5)
    assert np.abs(world.truth).sum() == pytest.approx(1)
    assert olframe.resolve("environments", "sparse-iid:norm=2").open(3).best is None


@pytest.mark.parametrize(
    ("env", "least"),
    [("sparse-iid:dim=5,drift=0.002", 0.01), ("switching-experts:period=300", 0.3)],
)
def test_a_moving_excess_risk_is_the_mean_excess_loss(env, least):
    played = Recording("ogd", env, 50_000)
    excess = played.world.excess_risk(0, played.iterates)
    assert excess.mean() + least == pytest.approx(played.losses.mean(), rel=0.03)


def test_the_strongly_convex_game_knows_its_hindsight():
    played = Recording("ogd", "strongly-convex:dim=9", 500)
    assert played.world.truth[:6] == pytest.approx([0.3, -0.25, 0.2, -0.15, 0.1, 0])
    targets = played.world.truth - 0.1 * np.where(played.iterates > played.world.truth, 1, -1)
    assert played.losses == pytest.approx(((played.iterates - targets) ** 2).sum(axis=1))
    assert played.run.final["loss"] == pytest.approx(played.losses.mean())
    best = played.game.domain.project(targets.mean(axis=0))
    assert played.world.hindsight() == pytest.approx(((best - targets) ** 2).sum())


def test_bounded_gradients_keep_their_bound():
    played = Recording("boa-plus", "sparse-iid:dim=5,design=bounded", 500)
    sizes = [np.abs(played.gradient(t, theta)).max() for t, theta in enumerate(played.iterates)]
    assert 0 < max(sizes) <= played.game.gradient_bound
