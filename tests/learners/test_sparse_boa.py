import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

import olframe
from olframe_learners import CoverBOA, SquintBOA
from olframe_learners.sparse_boa import ladder
from olframe_learners.sparse_boa.small_rates import gauss_rules
from tests.learners import literal
from tests.recording import Recording

RNG = np.random.default_rng(0)
BOUNDED = "sparse-iid:dim=7,sparsity=2,design=bounded"
NEAR = {"abs": 1e-9, "rel": 0}


@pytest.mark.parametrize(("scale", "rates"), [(4 / 3, 24), (4 / 3, 1), (30.0, 3), (1e-4, 2)])
def test_algorithm_1_on_experts_with_a_prior(scale, rates):
    prior = RNG.dirichlet(np.ones(20))
    played = Recording(SquintBOA(scale=scale, rates=rates, prior=prior), "iid-experts:dim=20", 2000)
    by_hand = literal.algorithm_1(np.eye(20), prior, scale, rates)
    # An invalid scale makes the weights so sensitive that only the first rounds can agree.
    rounds = 2000 if scale > 1 else 3
    expected = literal.replay(by_hand, played.gradient, rounds)
    assert played.iterates[:rounds] == pytest.approx(expected, **NEAR)


@pytest.mark.parametrize("extra", [0, 3])
def test_algorithm_1_on_the_corners_and_given_points(extra):
    points = RNG.dirichlet(np.ones(7), extra) * RNG.choice([-2, 2], (extra, 7))
    learner = SquintBOA(scale=10.0, rates=12, radius=2.0, points=points if extra else None)
    played, grid = Recording(learner, BOUNDED, 1000), np.vstack([points, literal.corners(7, 2)])
    by_hand = literal.algorithm_1(grid, np.full(len(grid), 1 / len(grid)), 10, 12)
    assert played.iterates == pytest.approx(literal.replay(by_hand, played.gradient, 1000), **NEAR)


def potential(played, grid, scale, count):
    gradients = np.array([played.gradient(t, theta) for t, theta in enumerate(played.iterates)])
    regrets = (gradients * played.iterates).sum(axis=1)[:, None] - gradients @ grid.T
    assert scale >= 2 / 3 * np.abs(regrets).max()
    rates = np.exp(-np.arange(1.0, count + 1))[:, None, None] / scale
    terms = np.exp(rates * regrets.cumsum(axis=0) - rates**2 * (regrets**2).cumsum(axis=0))
    return terms.mean(axis=(0, 2))


@pytest.mark.parametrize(
    ("env", "grid", "scale"),
    [
        ("iid-experts:dim=9", np.eye(9), 2 / 3),
        ("switching-experts:period=300", np.eye(10), 2 / 3),
        ("random-signs:domain=l1,dim=4,bias=0.2", literal.corners(4, 1), 4 / 3),
        (BOUNDED, literal.corners(7, 1), 6.0),
    ],
)
def test_the_potential_stays_below_one(env, grid, scale):
    played = Recording(SquintBOA(scale=scale, rates=8), env, 2000)
    assert potential(played, grid, scale, 8).max() <= 1 + 1e-12


def test_the_potential_exposes_a_wrong_sign():
    played, grid = Recording(SquintBOA(scale=2 / 3, rates=8), "iid-experts:dim=9", 2000), np.eye(9)
    wrong = literal.algorithm_1(grid, np.full(9, 1 / 9), 2 / 3, 8)
    played.iterates = literal.replay(wrong, lambda t, theta: -played.gradient(t, theta), 2000)
    assert potential(played, grid, 2 / 3, 8).max() > 10


def test_calibration_is_free_of_the_units():
    forecasts, y = RNG.normal(size=(200, 4)), RNG.normal(size=200)
    runs = [olframe.aggregate(unit * forecasts, unit * y, "squint-boa") for unit in (1e-6, 1e6)]
    assert runs[0].model.coefficients == pytest.approx(runs[1].model.coefficients)


@pytest.mark.parametrize("radius", [1, 2])
def test_saboa_as_printed(radius):
    played = Recording("saboa:tuning=paper", f"{BOUNDED},radius={radius}", 600)
    by_hand = literal.saboa(7, radius, played.game.gradient_bound)
    assert played.iterates == pytest.approx(literal.replay(by_hand, played.gradient, 600), **NEAR)
    assert [at for at, *_ in played.run.announcements] == [2**i - 1 for i in range(1, 10)]


def test_boa_plus_as_printed():
    played, targets = Recording("boa-plus:tuning=paper", "strongly-convex:dim=8", 600), []

    def gradient(t, theta):
        # Rounding decides the sign of a coordinate at 0, so the opponent answers the recorded play.
        away = played.iterates[t] - played.world.truth
        targets.append(played.world.truth - 0.1 * np.where(away > 0, 1, -1))
        return 2 * (theta - targets[-1])

    def leader(rounds):
        return played.game.domain.project(np.mean(targets[:rounds], axis=0))

    by_hand = literal.boa_plus(8, 1, played.game.gradient_bound, leader)
    assert played.iterates == pytest.approx(literal.replay(by_hand, gradient, 600), **NEAR)


@pytest.mark.parametrize("loss", ["square", "logistic"])
def test_boa_plus_builds_its_grid_on_the_leader(loss):
    played = Recording("boa-plus", f"sparse-iid:dim=6,norm=2,loss={loss}", 512)
    best = olframe.minimise(played.game.loss, played.x, played.y, played.game.domain).point
    grid = played.run.player.state.hull.grid
    assert grid.values == pytest.approx(best[grid.order], abs=1e-5)
    assert np.abs(grid.values).sum() == pytest.approx(np.abs(best).sum())


@pytest.mark.parametrize("prior", ["uniform", "sparsity"])
def test_the_cover_covers_and_plays_algorithm_1(prior):
    learner = CoverBOA(epsilon=0.5, prior=prior, scale=6.0, rates=5)
    played = Recording(learner, "sparse-iid:dim=3,sparsity=1,design=bounded", 300)
    grid, masses = played.run.player.state.grid.matrix, played.run.player.state.rule.prior
    inside = RNG.dirichlet(np.ones(3), 200) * RNG.choice([-1, 1], (200, 3))
    assert np.abs(inside[:, None] - grid).sum(axis=2).min(axis=1).max() <= 0.5
    assert np.abs(grid).sum(axis=1).max() <= 1 + 1e-12
    assert masses.sum() == pytest.approx(1)
    assert masses[0] == pytest.approx(1 / 4 if prior == "sparsity" else 1 / 377)
    by_hand = literal.algorithm_1(grid, masses, 6, 5)
    assert played.iterates == pytest.approx(literal.replay(by_hand, played.gradient, 300), **NEAR)


@pytest.mark.parametrize(("spec", "dim"), [("cover-boa", 500), ("cover-boa:epsilon=1e-6", 3)])
def test_a_cover_too_large_is_refused(spec, dim):
    with pytest.raises(olframe.UnsuitableError, match="over 2,000,000 points"):
        olframe.play(spec, f"sparse-iid:dim={dim}")


def test_accelerability_of_the_grid():
    theta = np.append([0.5, -0.3, 0.2], np.zeros(97))
    mean = 0.99 * theta + np.append(np.zeros(3), np.full(97, 0.01 / 97))
    rung, soft = (
        ladder.ladder(mean, ladder.dilated_thresholds(mean, 2**-7, [4], 1.0)),
        np.zeros(100),
    )
    rung.add_mix(np.ones(1), soft)
    assert olframe.accelerability(theta, mean) == pytest.approx(1)
    assert olframe.accelerability(theta, literal.truncated(mean, 3)) == pytest.approx(1)
    assert olframe.accelerability(theta, soft) == pytest.approx(0.00801796, abs=1e-8)
    assert olframe.accelerability(3 * theta, [3 * mean, 3 * soft], radius=3) < 0.0081


def test_accelerability_obeys_lemma_b1():
    for theta, other in RNG.dirichlet(np.ones(6), (50, 2))[..., :5] * RNG.choice(
        [-1, 1], (50, 1, 5)
    ):
        slack = 1 - min(np.abs(theta).sum(), np.abs(other).sum())
        assert 0 < olframe.accelerability(theta, other) <= np.abs(theta - other).sum() / slack


def test_saboa_accelerates_boa():
    fast, slow = (
        olframe.play(spec, "sparse-iid", rounds=2**15, meters=["excess-risk"]).curves["excess_risk"]
        for spec in ("saboa", "boa")
    )
    assert fast[-1] < slow[-1] / 3
    assert fast[-1] < 1.1 * fast[-4]


def test_a_run_that_ends_on_a_restart_keeps_what_it_learned():
    run = olframe.play("saboa", "sparse-iid", rounds=2**14, meters=["l1-gap"])
    assert run.announcements[-1][:2] == (2**14, "restart")
    assert run.final["l1_gap"] < 1e-3


def test_boa_plus_accelerates_boa():
    fast, slow = (
        olframe.play(spec, "strongly-convex", rounds=2**16, meters=["regret"]).final["regret"]
        for spec in ("boa-plus", "boa")
    )
    assert 0 < fast < slow / 3


def test_saboa_on_a9a(shared):
    x, y = load_svmlight_file(shared / "data/streams/a9a.libsvm")
    assert olframe.learn(x.toarray(), y, "saboa:radius=20", "logistic").final["loss"] < 0.35


@pytest.mark.parametrize("spec", ["saboa", "boa-plus"])
def test_without_a_radius_raw_scales_and_offsets_are_learned(spec):
    z, units = RNG.normal(size=(6000, 20)), 10.0 ** RNG.integers(-6, 7, 20)
    y = 5e4 + 300 * z[:, :6].sum(axis=1) + 30 * RNG.normal(size=6000)
    x = (z + 100) * units
    run = olframe.learn(x, y, spec)
    assert np.mean((run.predictions - y)[-1000:] ** 2) < 1.3 * 30**2
    assert run.model.coefficients[:6] * units[:6] == pytest.approx(300, rel=0.05)
    assert run.model.predict(x[:9]) == pytest.approx(
        run.model.intercept + x[:9] @ run.model.coefficients
    )


def test_the_online_to_batch_average():
    alone, averaged = (Recording(spec, BOUNDED, 200) for spec in ("boa", "averaged:learner=boa"))
    assert averaged.run.iterate == pytest.approx(alone.iterates.mean(axis=0))


@pytest.mark.parametrize("count", [6, 13, 40])
def test_five_nodes_stand_for_the_small_rates(count):
    rates, (nodes, masses) = np.exp(-np.arange(count)), gauss_rules()[count].T
    for regret, squared in [(1, 0), (-1, 1), (1, 1), (0, 1)]:
        exact = rates @ np.exp(rates * regret - rates**2 * squared)
        assert masses @ np.exp(nodes * regret - nodes**2 * squared) == pytest.approx(
            exact, rel=1e-12
        )
