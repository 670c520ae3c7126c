import math

import attrs
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize

import olframe
from tests.learners import literal
from tests.recording import Recording

NEAR = {"abs": 1e-9, "rel": 0}


def test_the_test_vector():
    gradients = [[-1], [-1], [0.5], [-2], [0]]
    run = olframe.learn(
        gradients,
        np.ones(5),
        "freerex-momentum:tuning=paper",
        "linear",
        intercept=False,
        keep_weights=True,
    )
    expected = [0, 0.18597135098, 0.20297752931, 0.16478539538, 0.23595067654]
    assert run.weights[:, 0] == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(
    ("name", "env", "by_hand"),
    [
        ("freerex", "sparse-iid:dim=6,radius=none", lambda: literal.freerex(6, False)),
        ("freerex-momentum", "sparse-iid:dim=6,radius=none", lambda: literal.freerex(6, True)),
        ("freerex-momentum", "median:radius=2", lambda: literal.freerex(1, True, 2)),
        (
            "freerex-momentum-diag",
            "scale-jumps:dim=3,radius=none,period=90",
            lambda: literal.coordinate_wise(3, math.inf),
        ),
        (
            "freerex-momentum-diag",
            "sparse-iid:dim=4,domain=box,radius=0.2",
            lambda: literal.coordinate_wise(4, 0.2),
        ),
    ],
)
def test_as_printed(name, env, by_hand):
    played = Recording(f"{name}:tuning=paper", env, 1000)
    assert played.iterates == pytest.approx(
        literal.replay(by_hand(), played.gradient, 1000), **NEAR
    )


@pytest.mark.parametrize("domain", ["l1,radius=0.3", "l2,radius=0.2", "box,radius=0.1", "simplex"])
@pytest.mark.parametrize("name", ["freerex", "freerex-momentum", "freerex-momentum-diag"])
def test_the_constrained_update_minimises_the_objective(name, domain):
    played = Recording(f"{name}:k=1", f"sparse-iid:dim=4,norm=3,domain={domain}", 30)
    state, theta, region = played.run.player.state, played.run.iterate, played.game.domain
    if name.endswith("diag"):
        own = state.coordinates.export()
        centre, total, q = own["centre"], own["gradient_sum"], own["curvature"]
        a, measure = own["sharpness"] / state.seen.factor, np.abs
    else:
        centre, total, q = state.centre, state.gradient_sum, state.seen.curvature
        a, measure = state.seen.sharpness, np.linalg.norm

    def objective(point):
        reach = a * measure(point - centre)
        return total @ point + np.sum(np.sqrt(q) / a * ((reach + 1) * np.log1p(reach) - reach))

    rival = minimize(
        lambda free: objective(region.project(free)), theta + 0.01, method="Nelder-Mead", tol=1e-13
    )
    assert region.contains(theta)
    assert not region.contains(theta - 1e-3 * total), "the constraint should bind"
    assert objective(theta) <= rival.fun + 1e-9


def share_of_bound(gradients, points, domain, coordinate_wise):
    """The regret on the linearised losses, over the bound of Corollary 2, or of Corollary 3."""
    rounds, dim = points.shape
    best, sizes = domain.extreme(gradients.sum(axis=0)), np.linalg.norm(gradients, axis=1)
    d, b = (dim, domain.high) if coordinate_wise else (1, domain.diameter(dim))
    largest, log = sizes.max(), math.log(2 * b * rounds + 1)
    spread = d * best @ best + sizes @ ((points - best) ** 2).sum(axis=1)
    bound = 2 * math.sqrt(5 * d * largest * spread) * log * (2 + math.log(rounds))
    bound += d * largest * (405 + 2 * b + 3 * math.sqrt(2 * largest / (1 + sizes[0])) * b * log)
    return np.sum(gradients * (points - best)) / bound


@attrs.define
class Eavesdropper:
    """Stands between a learner and an opponent, to keep the gradients."""

    opponent: object
    gradients: list = attrs.Factory(list)

    def reveal(self, theta, draw, gradient):
        loss = self.opponent.reveal(theta, draw, gradient)
        self.gradients.append(gradient.copy())
        return loss


@attrs.frozen
class Overheard(olframe.Environment):
    spec: str

    def open(self, seed):
        world = olframe.resolve("environments", self.spec).open(seed)
        return attrs.evolve(world, opponent=world.opponent and Eavesdropper(world.opponent))


def measured_share(learner, env, coordinate_wise, seed=0):
    env += ",domain=box" if coordinate_wise else ""
    played = Recording(learner, Overheard(env), 3000 if env[0] == "a" else 2**18, seed)
    gradients = np.array(played.world.opponent.gradients) if played.game.reacting else played.x
    return share_of_bound(gradients, played.iterates, played.game.domain, coordinate_wise)


HOSTILE = [
    "adversary:dim=2",
    "adversary:dim=2,bias=0.5",
    "acute:dim=2",
    "random-signs:dim=2",
    "random-signs:dim=2,bias=0.05",
    "random-signs:dim=1,bias=1",
    "scale-jumps:dim=2,factor=30",
]


@pytest.mark.parametrize("tuning", ["paper", "default"])
@pytest.mark.parametrize("name", ["freerex-momentum", "freerex-momentum-diag"])
@pytest.mark.parametrize(("seed", "env"), list(enumerate(HOSTILE)))
def test_regret_stays_under_a_tenth_of_the_bound(name, tuning, seed, env):
    assert measured_share(f"{name}:tuning={tuning}", env, name.endswith("diag"), seed) < 0.1


@pytest.mark.parametrize("coordinate_wise", [False, True])
def test_a_wrong_sign_breaks_a_tenth_of_the_bound(coordinate_wise):
    played = Recording("freerex-momentum", "random-signs:dim=1,bias=1,domain=box", 2**18)
    # On a symmetric domain, a learner with the wrong sign plays the opposite points.
    assert share_of_bound(played.x, -played.iterates, played.game.domain, coordinate_wise) > 0.1


def test_the_default_finds_a_median_ten_times_better_than_printed_freerex():
    fast, slow = (
        olframe.play(spec, "median", rounds=2**16, meters=["regret"]).final["regret"]
        for spec in ("freerex-momentum", "freerex:tuning=paper")
    )
    assert 0 < fast < slow / 10


@pytest.mark.parametrize("name", ["freerex-momentum", "freerex-momentum-diag"])
def test_the_default_is_free_of_the_loss_scale(name):
    x, y = np.random.default_rng(0).normal(0.1, 1, (300, 3)), np.ones(300)
    small, large = (
        olframe.learn(unit * x, y, name, "linear", intercept=False) for unit in (1e-8, 1e8)
    )
    assert small.iterate == pytest.approx(large.iterate)


@pytest.mark.parametrize("domain", [None, "box:low=-0.05,high=0.05"])
def test_a_coordinate_learns_the_same_wherever_it_is_kept(domain, tmp_path):
    """Dense rows use blocks in place, sparse rows copy them, and a wide game has none."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(60, 70)) * (generator.random((60, 70)) < 0.7)
    y, name = x[:, -3:].sum(axis=1) + 2, "freerex-momentum-diag"
    dense = olframe.learn(x, y, name, domain=domain).model

    model = olframe.Model(name, domain=domain).partial_fit(sparse.csr_array(x[:30]), y[:30])
    wide = sparse.hstack([sparse.csr_array(x), sparse.csr_array((60, 20_000))], format="lil")
    wide[30, -1] = 1e-200
    model.partial_fit(wide[30:40], y[30:40]).save(tmp_path / "model.olf")
    model = olframe.load(tmp_path / "model.olf").partial_fit(wide[40:], y[40:])
    assert not model.stepper.player.state.coordinates.in_blocks
    assert model.coefficients[:70] == pytest.approx(dense.coefficients, **NEAR)
    assert model.intercept == pytest.approx(dense.intercept, **NEAR)
