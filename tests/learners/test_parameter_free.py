"""kt, cocob, freegrad and constrained, against transcriptions and their regret bounds."""

import math

import numpy as np
import pytest
from scipy import sparse

import olframe
from olframe_learners.parameter_free.constrained import Constrained
from tests.learners.linear_games import plays
from tests.learners.wabbit import wabbit_predictions

ROUNDS, DIM = 2000, 3
LEARNERS = ["kt", "cocob", "freegrad", "freegrad:coordinatewise=true"]


def gradients_with(drift):
    """Euclidean norms are at most 1."""
    draws = np.random.default_rng(0).normal(size=(ROUNDS, DIM)) + drift * np.array([1, -0.5, 0])
    return draws / np.maximum(np.linalg.norm(draws, axis=1, keepdims=True), 1.5)


def regret(played, gradients, comparator):
    return np.sum((played - comparator) * gradients)


def kt(gradients):
    total, wealth = np.zeros(DIM), 0.5
    for t, gradient in enumerate(gradients, 1):
        yield (theta := -total / t * wealth)
        total, wealth = total + gradient, wealth - gradient @ theta


def cocob_backprop(gradients):
    theta, largest, total, absolute, reward = np.zeros((5, DIM))
    for gradient in gradients:
        yield theta
        largest = np.maximum(largest, abs(gradient))
        total, absolute = total + gradient, absolute + abs(gradient)
        reward = np.maximum(reward - gradient * theta, 0)
        theta = (
            -total * (largest + reward) / largest / np.maximum(absolute + largest, 100 * largest)
        )


def cocob(gradients):
    total, absolute, reward = np.zeros((3, DIM))
    for gradient in gradients:
        yield (theta := np.tanh(-total / (absolute + 2)) * (1 + reward))
        total, absolute, reward = (
            total + gradient,
            absolute + abs(gradient),
            reward - gradient * theta,
        )


def freegrad(gradients):
    theta, first, hint, relative_sum = np.zeros(DIM), 0.0, 0.0, 0.0
    for gradient in gradients:
        yield theta
        norm = np.linalg.norm(gradient)
        if max(hint, norm) > first * (2 + relative_sum):
            first, hint, total, variance = norm, norm, np.zeros(DIM), norm**2
        clipped, hint = gradient * min(1, hint / norm), max(hint, norm)
        total, variance = total + clipped, variance + clipped @ clipped
        relative_sum += norm / hint
        size = np.linalg.norm(total)
        spread = variance + hint * size
        theta = -total * first**2 * (variance + spread) / (2 * spread**2 * math.sqrt(variance))
        theta *= math.exp(size**2 / (2 * spread))


@pytest.mark.parametrize(
    ("spec", "transcription", "jump"),
    [
        ("kt:bound=1,wealth=0.5", kt, 1),
        ("cocob", cocob_backprop, 1000),
        ("cocob:bound=1", cocob, 1),
        ("freegrad", freegrad, 1000),
    ],
)
def test_transcriptions(spec, transcription, jump):
    gradients = gradients_with(0.2)[:400]
    gradients[100:] *= jump
    expected = list(transcription(gradients))
    np.testing.assert_allclose(plays(spec, gradients), expected, rtol=1e-8, atol=1e-14)


def test_freegrad_is_vowpal_wabbits():
    x = np.random.default_rng(0).choice([-1, 1], (300, DIM)) * np.linspace(0.6, 1, 300)[:, None]
    y = x @ [1, -1, 0.5]
    expected = wabbit_predictions("--quiet --noconstant --freegrad --loss_function quantile", x, y)
    ours = olframe.learn(x, y, "freegrad:coordinatewise=true", "pinball", intercept=False)
    assert ours.predictions == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("drift", [0, 0.1, 0.3])
@pytest.mark.parametrize("norm", [0, 1, 1000])
def test_regret_to_comparators_of_any_norm(drift, norm):
    gradients = gradients_with(drift)
    gradients[0] = [1, 0, 0]
    u = -norm * gradients.sum(axis=0) / np.linalg.norm(gradients.sum(axis=0))

    bound = 1 + norm * math.sqrt(ROUNDS * math.log(1 + 24 * ROUNDS**2 * norm**2))
    assert regret(plays("kt", gradients), gradients, u) <= bound

    # Theorem 1 of Orabona & Tommasi.
    absolute = 1 + np.abs(gradients).sum(axis=0)
    logarithms = np.log1p((absolute + 1) ** 2 * u**2)
    bound = np.sum(1 + abs(u) * np.sqrt((absolute + 1) * logarithms))
    assert regret(plays("cocob:bound=1", gradients), gradients, u) <= bound

    # Theorem 6 of Mhammedi & Koolen, with every hint 1.
    variance = 1 + np.sum(gradients**2)
    bound = 1 + max(
        2 * norm * math.sqrt(variance * math.log(max(2 * norm * variance, 1))),
        4 * norm * math.log(max(4 * norm * math.sqrt(variance), 1)),
    )
    assert regret(plays("freegrad", gradients), gradients, u) <= bound


@pytest.mark.parametrize("spec", LEARNERS)
def test_the_unit_of_the_loss_does_not_matter(spec):
    gradients = gradients_with(0.1)[:300]
    for scale in 1e-100, 1e40:
        np.testing.assert_allclose(
            plays(spec, scale * gradients), plays(spec, gradients), rtol=1e-7, atol=1e-14
        )


@pytest.mark.parametrize("spec", LEARNERS)
def test_gradients_that_always_agree_leave_the_play_finite(spec):
    gradients = np.ones((5000, 1))
    gradients[0], gradients[4000] = 1e-170, -1e40
    played = plays(spec, gradients)
    assert np.isfinite(played).all()
    assert played[3999, 0] < -1e20


def test_freegrad_tracks_its_norm_on_sparse_rows():
    gradients = gradients_with(0.2) * (np.random.default_rng(1).random((ROUNDS, DIM)) < 0.4)
    played = plays("freegrad", sparse.csr_array(gradients))
    np.testing.assert_allclose(played, plays("freegrad", gradients), rtol=1e-9)


@pytest.mark.parametrize(
    "domain",
    [olframe.Box(1, 2), olframe.L2Ball(0.5), olframe.L1Ball(2), olframe.Simplex()],
    ids=repr,
)
def test_the_reduction_keeps_kts_bound_on_any_domain(domain):
    # The optimum moves to the far side, which punishes a proposal that has run away.
    gradients = np.vstack([gradients_with(1)[:600], -gradients_with(1)])
    played = plays("kt:bound=1", gradients, domain)
    assert all(map(domain.contains, played[::10]))
    best = domain.extreme(gradients.sum(axis=0))
    norm, rounds = np.linalg.norm(best - played[0]), len(gradients)
    bound = 1 + norm * math.sqrt(rounds * math.log(1 + 24 * rounds**2 * norm**2))
    assert regret(played, gradients, best) <= bound


def test_the_reduction_is_its_formula():
    gradients, ball = gradients_with(0.5)[:300], olframe.L2Ball(0.5)
    total, wealth, expected = np.zeros(DIM), 1.0, []
    for t, gradient in enumerate(gradients, 1):
        proposal = -total / t * wealth
        expected.append(ball.project(proposal))
        outward = (
            proposal / np.linalg.norm(proposal) if np.linalg.norm(proposal) > 0.5 else 0 * total
        )
        shown = gradient + max(0, -gradient @ outward) * outward
        total, wealth = total + shown, wealth - shown @ proposal
    played = plays(Constrained(olframe.resolve("learners", "kt:bound=1")), gradients, ball)
    np.testing.assert_allclose(played, expected, atol=1e-10)
