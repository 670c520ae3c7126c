import numpy as np
import pytest

import olframe


def table(rounds, truth):
    generator = np.random.default_rng(0)
    x = generator.choice([-1.0, 1.0], (rounds, len(truth)))
    return x, x @ truth + generator.uniform(-0.1, 0.1, rounds)


def integrated(x, y, tau):
    """The predictions by quadrature, on a grid in which the prior's mass is easy to weigh."""
    knots = np.linspace(-7, 7, 200)
    axis = tau * np.sinh(knots)
    prior = np.cosh(knots) / (1 + np.abs(axis) / tau) ** 4
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    prior, losses, bound, predictions = np.outer(prior, prior).ravel(), 0 * points[:, 0], 0.0, []
    for row, label in zip(x, y, strict=True):
        forecasts = np.clip(points @ row, -bound, bound)
        density = prior * np.exp((losses.min() - losses) / (8 * bound**2 or 1))
        predictions.append(density @ forecasts / density.sum())
        losses = losses + (label - forecasts) ** 2
        bound = max(bound, 2 ** (np.ceil(np.log2(label**2)) / 2))
    return np.array(predictions)


def test_the_particles_follow_the_exact_integral():
    x, y = table(400, [0.8, 0.0])
    exact = integrated(x, y, 0.02)
    sampled = olframe.learn(x, y, "seqsew:tau=0.02,particles=4000", intercept=False).predictions
    assert np.abs(exact[:50]).max() < 0.1 < 0.7 < np.abs(exact[-50:]).min()
    assert np.abs(sampled - exact).mean() < 0.02


@pytest.mark.parametrize("learner", ["seqsew", "seqsew:tau=0.005"])
def test_regret_is_within_the_theorems_bound(learner):
    rounds, truth, tau = 8000, np.array([0.8, 0, 0, 0, 0]), 0.005
    x, y = table(rounds, truth)
    run = olframe.learn(x, y, learner, intercept=False)
    regret = rounds * run.final["loss"] - ((x @ truth - y) ** 2).sum()
    assert 0 < regret <= 32 * np.log(1 + 0.8 / tau) + tau**2 * x.size + 16


def test_the_seed_settles_the_result():
    x, y = table(100, [0.8, 0.0])
    first, again, other = (
        olframe.learn(x, y, f"seqsew:seed={seed}").predictions.tolist() for seed in (1, 1, 2)
    )
    assert first == again != other
